// A four-channel ABS for an Arduino Uno, in the loop with grouser over the serial line. It sees only the toothed
// wheel-speed sensors, the accelerometer and the brake pedal, and it sends a torque demand for each wheel.
//
// controls.toml gives the order of the signals in each frame, and docs/controllers.md says how to run it.

#include <Arduino.h>
#include <stddef.h>
#include <util/crc16.h>

// The sedan's figures, for the front axle and the rear.
const float RADIUS_M[2] = {0.302, 0.304};
const float INERTIA_KG_M2[2] = {1.2, 1.3};
const float FULL_TORQUE_NM[2] = {2500, 1100};
const float ACTUATOR_LAG_S = 0.02;

const float TARGET_SLIP = 0.1;
const float MIN_SLIP_SPEED = 0.3;  // m/s
const float MIN_SPEED = 1.5;       // m/s; below it the wheels may lock, so that the car stops
const float GAIN = 35;             // 1/s, at which a wheel's speed error is corrected
const float FILTER_S = 0.01;
// A wheel with less torque than this, and less acceleration in rad/s^2, shows the true speed.
const float FREE_TORQUE_NM = 20, FREE_SPIN_RATE = 15;
// At 115200 baud the two frames of an exchange take about this many ms, so lockstep takes as many steps for each.
const float STEPS_IN_LOCKSTEP = 7;
const unsigned long RESEND_MS = 50;
// The value that releases a demand, and gives the brake back to the pedal.
const float RELEASE = -INFINITY;

// The payloads of docs/rig-protocol.md. An AVR is little-endian, and does not pad structs.
struct Message {
  uint8_t seq;
  uint8_t controls[7];
  float brakeDemands[4];
  float steps;
  uint16_t checksum;
};

struct Reply {
  uint8_t seq;
  uint8_t dashboard[6];
  float time, pedal, acceleration, spins[4];
  uint16_t checksum;
};

struct Wheel {
  float spin, spinRate;           // rad/s, and filtered rad/s^2
  float torque, filteredTorque;   // N m, by a model of the actuator
};

// Byte 5 of the controls is the gear lever, where 127 is drive.
Message message = {0, {0, 0, 0, 0, 0, 127, 0}, {RELEASE, RELEASE, RELEASE, RELEASE}, STEPS_IN_LOCKSTEP, 0};
Wheel wheels[4];
float speed, lastTime;
unsigned long sentAt;

uint16_t checksumOf(const void *payload, size_t length) {
  uint16_t crc = 0xFFFF;
  for (size_t index = 0; index < length; index++) crc = _crc_xmodem_update(crc, ((const uint8_t *)payload)[index]);
  return crc;
}

// Sends the message with COBS: each run of bytes is led by its length, in place of the zero that follows it.
void send() {
  message.seq++;
  message.checksum = checksumOf(&message, offsetof(Message, checksum));
  const uint8_t *bytes = (const uint8_t *)&message;
  for (size_t start = 0, end = 0; start <= sizeof message; start = ++end) {
    while (end < sizeof message && bytes[end] != 0) end++;
    Serial.write(end - start + 1);
    Serial.write(bytes + start, end - start);
  }
  Serial.write((uint8_t)0);
  sentAt = millis();
}

// Takes one byte of a COBS frame, and returns whether it completed a valid reply.
bool receive(uint8_t byte, Reply &reply) {
  static uint8_t frame[sizeof(Reply) + 1];
  static size_t length;
  if (byte != 0) {
    if (length < sizeof frame) frame[length] = byte;
    if (length <= sizeof frame) length++;
    return false;
  }
  bool isComplete = length == sizeof frame;
  length = 0;
  if (!isComplete) return false;
  for (size_t index = frame[0], run; index < sizeof frame; index += run) {
    run = frame[index];
    frame[index] = 0;
  }
  memcpy(&reply, frame + 1, sizeof reply);
  return reply.checksum == checksumOf(&reply, offsetof(Reply, checksum));
}

// A wheel obeys I dw/dt = road torque - brake torque, which gives the road's torque. Each brake is asked for that
// torque, corrected in proportion to the wheel's distance from the target slip.
void control(const Reply &now, float dt) {
  float fastest = 0;
  bool hasFreeWheel = now.pedal == 0;
  for (int index = 0; index < 4; index++) {
    fastest = max(fastest, now.spins[index] * RADIUS_M[index / 2]);
    hasFreeWheel |= wheels[index].filteredTorque < FREE_TORQUE_NM && fabs(wheels[index].spinRate) < FREE_SPIN_RATE;
  }
  // While every wheel is braked, all of them slip, so the speed comes from the accelerometer. That assumes a level road.
  speed = hasFreeWheel ? fastest : max(fastest, speed + now.acceleration * dt);

  float slipSpeed = max(TARGET_SLIP * speed, MIN_SLIP_SPEED), perSecond = 1 / dt;
  float weight = dt / (dt + FILTER_S), lagWeight = dt / (dt / 2 + ACTUATOR_LAG_S);
  for (int index = 0; index < 4; index++) {
    Wheel &wheel = wheels[index];
    float radius = RADIUS_M[index / 2], inertia = INERTIA_KG_M2[index / 2], &demand = message.brakeDemands[index];
    float share = now.pedal * FULL_TORQUE_NM[index / 2];
    wheel.torque = demand == RELEASE ? share : wheel.torque + lagWeight * (demand - wheel.torque);
    wheel.filteredTorque += weight * (wheel.torque - wheel.filteredTorque);
    wheel.spinRate += weight * ((now.spins[index] - wheel.spin) * perSecond - wheel.spinRate);
    wheel.spin = now.spins[index];

    float margin = wheel.spin - (speed - slipSpeed) / radius;
    float limit = wheel.filteredTorque + inertia * (wheel.spinRate - now.acceleration / radius + GAIN * margin);
    demand = share > 0 && speed > MIN_SPEED ? constrain(limit, 0, share) : RELEASE;
  }
}

void setup() {
  Serial.begin(115200);
  send();
}

void loop() {
  static Reply reply;
  if (Serial.available() && receive(Serial.read(), reply) && reply.seq == message.seq) {
    float dt = reply.time - lastTime;
    lastTime = reply.time;
    if (dt > 0) control(reply, min(dt, 0.03));
    send();
  } else if (millis() - sentAt > RESEND_MS) {
    send();
  }
}
