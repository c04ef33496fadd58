// Emulates an Arduino Uno in real time, to test the sketches. Its serial line is standard input,
// which must be a terminal. It prints the motor's PWM duty, from -255 (right) to 255 (left), at each change.
//
// Usage: board FIRMWARE.elf WHEEL_MV THROTTLE_MV BRAKE_MV ENCODER_COUNTS

#include <fcntl.h>
#include <simavr/avr_adc.h>
#include <simavr/avr_ioport.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

// Register addresses, from the ATmega328P's data sheet.
enum { PORTB = 0x25, TCCR1A = 0x80, OCR1AL = 0x88 };
// The emulator runs in time slices, and receives at most one byte in each. A slice is a little longer than a
// byte takes at 115200 baud.
enum { CLOCK_HZ = 16000000, SLICES_PER_S = 10000 };

static void on_byte(avr_irq_t *irq, uint32_t value, void *context) {
  uint8_t byte = value;
  // As on a real serial line, a byte that cannot be delivered is lost.
  (void)!write(STDIN_FILENO, &byte, 1);
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

int main(int count, char **arguments) {
  static elf_firmware_t firmware;
  if (count != 6 || elf_read_firmware(arguments[1], &firmware) != 0) return 2;
  avr_t *avr = avr_make_mcu_by_name("atmega328p");
  avr_init(avr);
  avr_load_firmware(avr, &firmware);
  avr->frequency = CLOCK_HZ;
  avr->vcc = avr->avcc = avr->aref = 5000;
  uint32_t no_console = 0;
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_console);
  avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), on_byte, NULL);
  for (int pin = 0; pin < 3; pin++)
    avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_ADC0 + pin), atoi(arguments[2 + pin]));
  fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);

  double start = seconds();
  for (long slice = 1, counts = 0, printed_duty = 0;; slice++) {
    while (avr->cycle < slice * (CLOCK_HZ / SLICES_PER_S))
      if (avr_run(avr) == cpu_Crashed) return 1;
    uint8_t byte;
    if (read(STDIN_FILENO, &byte, 1) == 1)
      avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_INPUT), byte);
    // Turn the quadrature encoder: both lines start high, and A leads B. 50 counts a second is slow enough
    // not to trip the host's runaway detection.
    if (slice > 100 && slice % (SLICES_PER_S / 50) == 0 && counts < atoi(arguments[5])) {
      avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('D'), 2 + counts % 2), counts % 4 >= 2);
      counts++;
    }
    long duty = avr->data[TCCR1A] & 0x80 ? avr->data[OCR1AL] : avr->data[PORTB] & 2 ? 255 : 0;
    duty *= avr->data[PORTB] & 1 ? 1 : -1;
    if (duty != printed_duty) printf("motor %ld\n", printed_duty = duty), fflush(stdout);
    if (seconds() - start < (double)slice / SLICES_PER_S) usleep(500);
  }
}
