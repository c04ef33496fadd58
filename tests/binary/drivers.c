// An LD_PRELOAD library that mocks the parts of Linux's drivers that umockdev and a pseudo-terminal lack:
// force feedback, DTR and a serial port's low-latency flag. It appends each request to the file `commands`,
// as "seconds name value".

#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/input.h>
#include <linux/serial.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int log_request(const char *name, int value) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  FILE *log_file = fopen("commands", "a");
  fprintf(log_file, "%ld.%06ld %s %d\n", now.tv_sec, now.tv_nsec / 1000, name, value);
  return fclose(log_file);
}

// Handles EVIOCSFF. Accepts only rumble, or a constant force that points left and has a finite duration.
static int upload_effect(struct ff_effect *effect) {
  effect->id = 0;
  if (effect->type == FF_RUMBLE) return log_request("rumble", effect->u.rumble.strong_magnitude);
  int is_leftward = effect->type == FF_CONSTANT && effect->direction == 0x4000;
  return is_leftward && effect->replay.length ? log_request("level", effect->u.constant.level) : -1;
}

int ioctl(int file, unsigned long request, ...) {
  __builtin_va_list rest;
  __builtin_va_start(rest, request);
  void *argument = __builtin_va_arg(rest, void *);
  struct serial_struct *serial = argument;
  switch (request) {
    case EVIOCGEFFECTS: return *(int *)argument = 1, 0;
    case EVIOCSFF: return upload_effect(argument);
    case EVIOCRMFF: return 0;
    case TIOCMBIS: return log_request("dtr", *(int *)argument == TIOCM_DTR);
    case TIOCGSERIAL: return memset(serial, 0, sizeof *serial), serial->flags = ASYNC_SKIP_TEST, 0;
    case TIOCSSERIAL: return log_request("low_latency", serial->flags == (ASYNC_SKIP_TEST | ASYNC_LOW_LATENCY));
  }
  return ((int (*)(int, unsigned long, ...))dlsym(RTLD_NEXT, "ioctl"))(file, request, argument);
}

// Logs force-feedback events (gain, autocentre and play), and passes every other write through.
ssize_t write(int file, const void *bytes, size_t count) {
  const struct input_event *event = bytes;
  if (count != sizeof *event || event->type != EV_FF)
    return ((ssize_t(*)(int, const void *, size_t))dlsym(RTLD_NEXT, "write"))(file, bytes, count);
  log_request(event->code == FF_GAIN ? "gain" : event->code == FF_AUTOCENTER ? "autocentre" : "play", event->value);
  return count;
}
