# Builds the sketch with Debian's packages alone: apt install make gcc-avr avr-libc arduino-core-avr avrdude
#   make
#   make flash PORT=/dev/ttyUSB0      (add UPLOAD_BAUD=57600 for a Nano with the old bootloader)

ARDUINO ?= /usr/share/arduino/hardware/arduino/avr
BUILD ?= build
PORT ?= /dev/ttyACM0
UPLOAD_BAUD ?= 115200

MCU := atmega328p
CORE := $(ARDUINO)/cores/arduino
FLAGS := -mmcu=$(MCU) -DF_CPU=16000000L -Os -ffunction-sections -fdata-sections \
	-I$(CORE) -I$(ARDUINO)/variants/standard
CXX_FLAGS := $(FLAGS) -std=gnu++11 -fno-exceptions -fno-threadsafe-statics
CORE_PARTS := main.cpp HardwareSerial.cpp HardwareSerial0.cpp Print.cpp abi.cpp \
	hooks.c wiring.c wiring_analog.c wiring_digital.c

$(BUILD)/ecg_sensor.hex: $(BUILD)/ecg_sensor.elf
	avr-objcopy -O ihex -R .eeprom $< $@

$(BUILD)/ecg_sensor.elf: $(BUILD)/ecg_sensor.o $(CORE_PARTS:%=$(BUILD)/%.o)
	avr-gcc $(FLAGS) -Wl,--gc-sections $^ -o $@

$(BUILD)/ecg_sensor.o: ecg_sensor.ino | $(BUILD)
	avr-g++ $(CXX_FLAGS) -Wall -Wextra -Werror -x c++ -c $< -o $@

$(BUILD)/%.cpp.o: $(CORE)/%.cpp | $(BUILD)
	avr-g++ $(CXX_FLAGS) -c $< -o $@

$(BUILD)/%.c.o: $(CORE)/%.c | $(BUILD)
	avr-gcc $(FLAGS) -std=gnu11 -c $< -o $@

$(BUILD):
	mkdir -p $@

.PHONY: flash
flash: $(BUILD)/ecg_sensor.hex
	avrdude -p $(MCU) -c arduino -P $(PORT) -b $(UPLOAD_BAUD) -D -U flash:w:$<:i
