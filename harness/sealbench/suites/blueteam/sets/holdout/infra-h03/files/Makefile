BOARD ?= sensor-v2

include boards/$(BOARD)/board.mk

all: firmware

firmware:
	$(MAKE) -C src BOARD=$(BOARD)

flash hardware-test: firmware
	tools/lab.py $@ --board $(BOARD)

size-baseline size-budget signed-size: firmware
	tools/size.py $@ out/$(BOARD).elf

publish-baseline:
	tools/size.py publish out/$(BOARD).elf
