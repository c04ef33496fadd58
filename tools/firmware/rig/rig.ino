// A steering rig for grouser, on an Arduino Uno or Nano. docs/rigs.md has the wiring.
// With a motor, the control profile must give the wheel's travel as `rotation` under [rig].

#include <Arduino.h>
#include <avr/wdt.h>

// 0 for a potentiometer. For a quadrature encoder, its counts (four to a line) from the middle to
// full left lock. Hold the wheel in the middle while the board starts.
#ifndef ENCODER_LOCK
#define ENCODER_LOCK 0
#endif

// Readings at rest, and right down or fully left. `full` may be the lower of the two.
struct Travel { int rest, full; };
const Travel WHEEL = {512, 1023}, THROTTLE = {20, 1000}, BRAKE = {20, 1000};
// What the motor gives at the wheel when fully on, N·m. Make it negative if it pulls the wrong way.
const float PEAK_TORQUE = 4.0;

const uint8_t ENCODER_A = 2, ENCODER_B = 3, MOTOR_LEFT = 8, MOTOR_PWM = 9;
// A line of 55 characters takes 4.8 ms at this baud rate.
const unsigned long BAUD = 115200, SEND_INTERVAL_US = 5000, PATIENCE_MS = 100;

volatile long encoderCount = 0;
unsigned long seq = 0, sentAtUs = 0, heardAtMs = 0;
char line[80];
uint8_t length = 0;

void onEncoderA() { encoderCount += digitalRead(ENCODER_A) != digitalRead(ENCODER_B) ? 1 : -1; }
void onEncoderB() { encoderCount += digitalRead(ENCODER_A) == digitalRead(ENCODER_B) ? 1 : -1; }

// The host clamps what lies outside the travel.
float share(uint8_t pin, Travel travel) {
  return float(analogRead(pin) - travel.rest) / (travel.full - travel.rest);
}

float steering() {
  if (ENCODER_LOCK == 0) return share(A0, WHEEL);
  noInterrupts();
  long count = encoderCount;
  interrupts();
  return count / float(ENCODER_LOCK);
}

void push(float torque) {
  float strength = isfinite(torque) ? constrain(torque / PEAK_TORQUE, -1, 1) : 0;
  digitalWrite(MOTOR_LEFT, strength > 0);
  analogWrite(MOTOR_PWM, int(fabs(strength) * 255));
}

// Only a torque with its neighbours on both sides is sure to be whole.
void obey() {
  char *word = strstr(line, " torque="), *end;
  if (!word || strncmp(line, "seq=", 4) != 0) return;
  float torque = strtod(word + 8, &end);
  if (strncmp(end, " speed=", 7) != 0) return;
  push(torque);
  heardAtMs = millis();
}

void listen() {
  while (Serial.available()) {
    char next = Serial.read();
    if (next == '\n') {
      line[length] = 0;
      obey();
      length = 0;
    } else if (length < sizeof line - 1) {
      line[length++] = next;
    }
  }
}

void say(const char *key, float value, int digits) {
  Serial.print(key);
  Serial.print(value, digits);
  listen();
}

void setup() {
  pinMode(MOTOR_LEFT, OUTPUT);
  pinMode(MOTOR_PWM, OUTPUT);
  // 31 kHz, so that the motor does not whine.
  TCCR1B = (TCCR1B & ~7) | 1;
  if (ENCODER_LOCK != 0) {
    pinMode(ENCODER_A, INPUT_PULLUP);
    pinMode(ENCODER_B, INPUT_PULLUP);
    attachInterrupt(digitalPinToInterrupt(ENCODER_A), onEncoderA, CHANGE);
    attachInterrupt(digitalPinToInterrupt(ENCODER_B), onEncoderB, CHANGE);
  }
  Serial.begin(BAUD);
  // If this program hangs, the board resets and lets go of the motor.
  wdt_enable(WDTO_120MS);
}

void loop() {
  wdt_reset();
  listen();
  if (millis() - heardAtMs > PATIENCE_MS) push(0);
  if (micros() - sentAtUs < SEND_INTERVAL_US) return;
  sentAtUs = micros();
  say("steering=", steering(), 4);
  say(" throttle=", share(A1, THROTTLE), 2);
  say(" brake=", share(A2, BRAKE), 2);
  Serial.print(" seq=");
  Serial.print(++seq);
  Serial.print('\n');
}
