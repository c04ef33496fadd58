// Stands in for the force-feedback half of evdev, which umockdev lacks. It appends each constant
// force's leftward level to the file `levels`, and each rumble's strength to `rumbles`.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/input.h>
#include <stdio.h>
#include <unistd.h>

int ioctl(int file, unsigned long request, ...) {
  __builtin_va_list rest;
  __builtin_va_start(rest, request);
  void *argument = __builtin_va_arg(rest, void *);
  struct ff_effect *effect = argument;
  if (request == EVIOCGEFFECTS) return *(int *)argument = 1, 0;
  if (request != EVIOCSFF) return ((int (*)(int, unsigned long, ...))dlsym(RTLD_NEXT, "ioctl"))(file, request, argument);
  int is_rumble = effect->type == FF_RUMBLE;
  if (!is_rumble && (effect->type != FF_CONSTANT || effect->direction != 0x4000 || !effect->replay.length)) return -1;
  FILE *levels = fopen(is_rumble ? "rumbles" : "levels", "a");
  fprintf(levels, "%d\n", is_rumble ? effect->u.rumble.strong_magnitude : effect->u.constant.level);
  effect->id = 0;
  return fclose(levels);
}

ssize_t write(int file, const void *bytes, size_t count) {
  if (count == sizeof(struct input_event) && ((struct input_event *)bytes)->type == EV_FF) return count;
  return ((ssize_t(*)(int, const void *, size_t))dlsym(RTLD_NEXT, "write"))(file, bytes, count);
}
