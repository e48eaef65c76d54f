// Runs a sketch on a simulated ATmega328P: bench SKETCH.elf INPUT_RATE_HZ < inputs > serial bytes
// Each input is three 16-bit numbers: millivolts on A0, and the levels of D10 and D11. It ends with the inputs.

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <simavr/avr_adc.h>
#include <simavr/avr_ioport.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>

enum { CLOCK_HZ = 16000000, SUPPLY_MV = 5000, D10 = 2, D11 = 3 };

static void on_serial_byte(avr_irq_t *irq, uint32_t byte, void *serial) { fputc(byte, serial); }

int main(int argc, char **argv) {
  // simavr prints its own remarks on standard output.
  FILE *serial = fdopen(dup(STDOUT_FILENO), "wb");
  dup2(STDERR_FILENO, STDOUT_FILENO);

  elf_firmware_t sketch = {0};
  if (argc != 3 || elf_read_firmware(argv[1], &sketch)) return 2;
  avr_t *avr = avr_make_mcu_by_name("atmega328p");
  avr_init(avr);
  avr_load_firmware(avr, &sketch);
  avr->frequency = CLOCK_HZ;
  avr->vcc = avr->avcc = avr->aref = SUPPLY_MV;

  // No echo of the bytes to the console, and no real sleeping while the sketch polls.
  uint32_t uart_flags = 0;
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &uart_flags);
  avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), on_serial_byte, serial);
  avr_irq_t *pins[] = {
      avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_ADC0),
      avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('B'), D10),
      avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('B'), D11),
  };

  uint16_t input[3];
  for (avr_cycle_count_t count = 1; fread(input, sizeof input, 1, stdin); count++) {
    for (int pin = 0; pin < 3; pin++) avr_raise_irq(pins[pin], input[pin]);
    avr_cycle_count_t until = count * CLOCK_HZ / atoi(argv[2]);
    while (avr->cycle < until) {
      int state = avr_run(avr);
      if (state == cpu_Done || state == cpu_Crashed) return 1;
    }
  }
  return fclose(serial);
}
