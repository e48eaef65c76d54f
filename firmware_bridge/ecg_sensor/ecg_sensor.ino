// An AD8232 on an Arduino Uno or Nano (ATmega328P), sampled by a timer and sent in checked frames.
// Wiring, safety and the frame format are in docs/firmware.md. Read the safety section before anybody touches it.

#include <Arduino.h>
#include <util/atomic.h>
#include <util/crc16.h>

const uint8_t VERSION = 1;
const uint32_t BAUD = 115200;
const uint16_t RATE_HZ = 500;
// Each sample is the sum of this many evenly spaced conversions, which evens out the converter's own noise.
const uint8_t CONVERSIONS_PER_SAMPLE = 4;

// The same pins as in SparkFun's example sketch.
const uint8_t ECG_INPUT = 0;  // A0
const uint8_t LEAD_OFF_PLUS_PIN = 10;
const uint8_t LEAD_OFF_MINUS_PIN = 11;

const uint8_t SYNC = 0xEA;
const uint8_t KIND_SAMPLE = 'S';
const uint8_t KIND_GREETING = 'G';
const uint16_t LEAD_OFF = 0x8000;
// Repeated, because a host that joins a running board has missed the first one.
const uint8_t SAMPLES_PER_GREETING = 128;

// Handed from the interrupt to loop(). If loop() ever misses a sample, the counter shows the gap.
volatile bool sampleReady = false;
volatile uint8_t sampleCounter = 255;
volatile uint16_t sampleWord;

ISR(TIMER1_COMPA_vect) {
  static uint8_t conversions = 0;
  static uint16_t sum = 0;

  // Take the conversion that the last tick began and begin the next, so that the interrupt never waits.
  sum += ADC;
  ADCSRA |= _BV(ADSC);
  if (digitalRead(LEAD_OFF_PLUS_PIN) || digitalRead(LEAD_OFF_MINUS_PIN)) {
    sum |= LEAD_OFF;
  }
  if (++conversions == CONVERSIONS_PER_SAMPLE) {
    sampleWord = sum;
    sampleCounter++;
    sampleReady = true;
    conversions = 0;
    sum = 0;
  }
}

void sendFrame(uint8_t kind, uint8_t small, uint16_t large) {
  const uint8_t body[] = {SYNC, kind, small, highByte(large), lowByte(large)};
  uint16_t crc = 0xFFFF;
  for (uint8_t value : body) {
    crc = _crc_xmodem_update(crc, value);
  }
  Serial.write(body, sizeof body);
  Serial.write(highByte(crc));
  Serial.write(lowByte(crc));
}

void setup() {
  Serial.begin(BAUD);
  pinMode(LEAD_OFF_PLUS_PIN, INPUT);
  pinMode(LEAD_OFF_MINUS_PIN, INPUT);
  pinMode(LED_BUILTIN, OUTPUT);

  // Selects the input and the reference, and leaves a first result for the first tick.
  analogRead(ECG_INPUT);
  DIDR0 = _BV(ECG_INPUT);

  // Timer 1 counts clock cycles and starts again at OCR1A.
  const uint32_t ticksPerSecond = uint32_t(RATE_HZ) * CONVERSIONS_PER_SAMPLE;
  static_assert(F_CPU % ticksPerSecond == 0, "the clock cannot make RATE_HZ exactly");
  static_assert(F_CPU / ticksPerSecond <= 65536, "RATE_HZ is too low for the timer");
  TCCR1A = 0;
  TCCR1B = _BV(WGM12) | _BV(CS10);
  OCR1A = F_CPU / ticksPerSecond - 1;
  TCNT1 = 0;
  TIFR1 = _BV(OCF1A);
  TIMSK1 = _BV(OCIE1A);
}

void loop() {
  if (!sampleReady) {
    return;
  }
  uint8_t counter;
  uint16_t sample;
  ATOMIC_BLOCK(ATOMIC_FORCEON) {
    counter = sampleCounter;
    sample = sampleWord;
    sampleReady = false;
  }
  if (counter % SAMPLES_PER_GREETING == 0) {
    sendFrame(KIND_GREETING, VERSION, RATE_HZ);
  }
  sendFrame(KIND_SAMPLE, counter, sample);
  digitalWrite(LED_BUILTIN, !(sample & LEAD_OFF));
}
