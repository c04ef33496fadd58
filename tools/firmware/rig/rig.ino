// A steering rig for grouser, on an Arduino Uno or Nano. docs/rigs.md has the wiring.
// With a motor, the control profile must give the wheel's travel as `rotation` under [rig].

#include <Arduino.h>
#include <avr/wdt.h>

// Leave this at 0 to steer with a potentiometer. For a quadrature encoder, set it to the number of counts
// (four to an encoder line) from the centre to full left lock, and hold the wheel centred while the board
// starts.
#ifndef ENCODER_LOCK
#define ENCODER_LOCK 0
#endif

// A control's analogRead values at rest, and when fully pressed or at full left lock. `full` may be the lower
// of the two.
struct Travel { int rest, full; };
const Travel WHEEL = {512, 1023}, THROTTLE = {20, 1000}, BRAKE = {20, 1000};
// The motor's torque at the wheel at full duty, N·m. Make it negative if the motor pulls the wrong way.
const float PEAK_TORQUE = 4.0;

const uint8_t ENCODER_A = 2, ENCODER_B = 3, MOTOR_LEFT = 8, MOTOR_PWM = 9;
// A line of 55 characters takes 4.8 ms at this baud rate, so it fits in the send interval. The motor stops
// after REPLY_TIMEOUT_MS without a valid reply.
const unsigned long BAUD = 115200, SEND_INTERVAL_US = 5000, REPLY_TIMEOUT_MS = 100;

volatile long encoderCount = 0;
unsigned long seq = 0, lastSendUs = 0, lastReplyMs = 0;
char line[80];
uint8_t length = 0;

void onEncoderA() { encoderCount += digitalRead(ENCODER_A) != digitalRead(ENCODER_B) ? 1 : -1; }
void onEncoderB() { encoderCount += digitalRead(ENCODER_A) == digitalRead(ENCODER_B) ? 1 : -1; }

// A control's position as a fraction of its travel. The host clamps values that are out of range.
float readPosition(uint8_t pin, Travel travel) {
  return float(analogRead(pin) - travel.rest) / (travel.full - travel.rest);
}

float steering() {
  if (ENCODER_LOCK == 0) return readPosition(A0, WHEEL);
  noInterrupts();
  long count = encoderCount;
  interrupts();
  return count / float(ENCODER_LOCK);
}

// Drives the motor at `torque` N·m, positive to the left.
void setTorque(float torque) {
  float duty = isfinite(torque) ? constrain(torque / PEAK_TORQUE, -1, 1) : 0;
  digitalWrite(MOTOR_LEFT, duty > 0);
  analogWrite(MOTOR_PWM, int(fabs(duty) * 255));
}

// Applies the torque in the reply that `line` holds. Bytes can be lost, so the value is trusted only if the
// line starts with `seq=` and ` speed=` follows the number.
void handleReply() {
  char *field = strstr(line, " torque="), *end;
  if (!field || strncmp(line, "seq=", 4) != 0) return;
  float torque = strtod(field + 8, &end);
  if (strncmp(end, " speed=", 7) != 0) return;
  setTorque(torque);
  lastReplyMs = millis();
}

// Reads the bytes that have arrived, and handles each complete line.
void pollSerial() {
  while (Serial.available()) {
    char next = Serial.read();
    if (next == '\n') {
      line[length] = 0;
      handleReply();
      length = 0;
    } else if (length < sizeof line - 1) {
      line[length++] = next;
    }
  }
}

// Sends one field, then reads pending input so that the receive buffer does not overflow.
void sendField(const char *key, float value, int digits) {
  Serial.print(key);
  Serial.print(value, digits);
  pollSerial();
}

void setup() {
  pinMode(MOTOR_LEFT, OUTPUT);
  pinMode(MOTOR_PWM, OUTPUT);
  // Run the PWM at 31 kHz, above hearing, so that the motor does not whine.
  TCCR1B = (TCCR1B & ~7) | 1;
  if (ENCODER_LOCK != 0) {
    pinMode(ENCODER_A, INPUT_PULLUP);
    pinMode(ENCODER_B, INPUT_PULLUP);
    attachInterrupt(digitalPinToInterrupt(ENCODER_A), onEncoderA, CHANGE);
    attachInterrupt(digitalPinToInterrupt(ENCODER_B), onEncoderB, CHANGE);
  }
  Serial.begin(BAUD);
  // If this program hangs, the watchdog resets the board, which stops the motor.
  wdt_enable(WDTO_120MS);
}

void loop() {
  wdt_reset();
  pollSerial();
  if (millis() - lastReplyMs > REPLY_TIMEOUT_MS) setTorque(0);
  if (micros() - lastSendUs < SEND_INTERVAL_US) return;
  lastSendUs = micros();
  sendField("steering=", steering(), 4);
  sendField(" throttle=", readPosition(A1, THROTTLE), 2);
  sendField(" brake=", readPosition(A2, BRAKE), 2);
  Serial.print(" seq=");
  Serial.print(++seq);
  Serial.print('\n');
}
