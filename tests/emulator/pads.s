; An NES program for two pads. Each moves a ball and plays a tone. Both pads go into a CRC on every
; frame, so the RAM depends on their whole history. The CRC starts from the battery save, is drawn
; as a row of lamps, and is saved again.
;
; With PAL defined, it is another ROM, which runs at 50 Hz.

PPU_CONTROL = $2000
PPU_MASK    = $2001
PPU_STATUS  = $2002
PPU_SCROLL  = $2005
PPU_ADDRESS = $2006
PPU_DATA    = $2007
PULSE       = $4000             ; Four registers for each of two channels.
SPRITE_DMA  = $4014
CHANNELS    = $4015
PADS        = $4016
APU_FRAMES  = $4017
SPRITES     = $0200             ; Four bytes each: y, tile, palette, x.
BATTERY     = $6000

.enum Tile
    grid
    ball
    dark
    lit
.endenum

.zeropage
crc:    .res 4
pad:    .res 2                  ; From bit 7: A, B, Select, Start, up, down, left, right.
ball_x: .res 2
ball_y: .res 2
bits:   .res 1

.segment "HEADER"
    .byte "NES", $1A, 1, 1, %00000010   ; It has a battery.
.ifdef PAL
    .byte $08, 0, 0, $70, 0, 1          ; NES 2.0, which can name the region.
.endif

.code
reset:
    sei
    ldx #$FF
    txs
    lda #$40
    sta APU_FRAMES
    ldx #3                      ; The PPU takes two frames to warm up.
:   bit PPU_STATUS
    bpl :-
    dex
    bne :-

    lda #$FF                    ; Below the screen.
:   sta SPRITES, x
    inx
    bne :-
    ldx #3
:   lda BATTERY, x
    sta crc, x
    lda places, x
    sta ball_x, x
    dex
    bpl :-

    lda #$3F
    sta PPU_ADDRESS
    ldx #0
    stx PPU_ADDRESS
:   lda colours, x
    sta PPU_DATA
    inx
    cpx #32
    bne :-

    lda #$20
    sta PPU_ADDRESS
    lda #Tile::grid             ; Being 0, it also does for the address and the attributes.
    sta PPU_ADDRESS
    ldy #4
    tax
:   sta PPU_DATA
    inx
    bne :-
    dey
    bne :-

    lda #%00000011
    sta CHANNELS
    lda #$08                    ; No sweep.
    sta PULSE + 1
    sta PULSE + 5
    lda #$01
    sta PULSE + 3
    sta PULSE + 7
    lda #$80
    sta PPU_CONTROL
:   jmp :-

frame:
    jsr draw
    lda #1
    sta PADS
    lda #0
    sta PADS
    ldx #1
:   jsr read_pad
    jsr mix
    jsr move
    jsr place_and_sound
    dex
    bpl :-
    ldx #3
:   lda crc, x
    sta BATTERY, x
    dex
    bpl :-
ignore:
    rti

draw:
    lda #>SPRITES
    sta SPRITE_DMA
    lda #$20
    sta PPU_ADDRESS
    lda #$80
    sta PPU_ADDRESS
    ldx #3
@byte:
    lda crc, x
    sta bits
    ldy #8
:   asl bits
    lda #Tile::dark
    adc #0
    sta PPU_DATA
    dey
    bne :-
    dex
    bpl @byte
    sty PPU_SCROLL
    sty PPU_SCROLL
    lda #$80
    sta PPU_CONTROL
    lda #%00011110
    sta PPU_MASK
    rts

; These four take the player in X.
read_pad:
    ldy #8
:   lda PADS, x
    lsr
    rol pad, x
    dey
    bne :-
    rts

mix:
    lda pad, x
    eor crc
    sta crc
    ldy #8
@bit:
    lsr crc + 3
    ror crc + 2
    ror crc + 1
    ror crc
    bcc :+
    .repeat 4, i
        lda crc + i
        eor #<($EDB88320 >> (8 * i))
        sta crc + i
    .endrepeat
:   dey
    bne @bit
    rts

move:
    lda pad, x
    lsr
    bcc :+
    inc ball_x, x
:   lsr
    bcc :+
    dec ball_x, x
:   lsr
    bcc :+
    inc ball_y, x
:   lsr
    bcc :+
    dec ball_y, x
:   rts

place_and_sound:
    txa
    asl
    asl
    tay
    lda ball_y, x
    sta SPRITES, y
    sta PULSE + 2, y            ; The higher the ball, the higher the tone.
    lda #Tile::ball
    sta SPRITES + 1, y
    txa
    sta SPRITES + 2, y
    lda ball_x, x
    sta SPRITES + 3, y
    lda pad, x                  ; A and B are the volume.
    .repeat 4
        lsr
    .endrepeat
    and #%00001100
    ora #%10110000
    sta PULSE, y
    rts

places:
    .byte 80, 168, 120, 120
colours:
    .byte $0F, $02, $00, $28
    .res 12, $0F
    .byte $0F, $26, $0F, $0F, $0F, $2A, $0F, $0F
    .res 8, $0F

.segment "VECTORS"
    .word frame, reset, ignore

.segment "TILES"                ; Two planes of eight rows each.
    .byte $FF, $80, $80, $80, $80, $80, $80, $80,  $00, $00, $00, $00, $00, $00, $00, $00
    .byte $3C, $7E, $FF, $FF, $FF, $FF, $7E, $3C,  $00, $00, $00, $00, $00, $00, $00, $00
    .byte $00, $00, $00, $00, $00, $00, $00, $00,  $00, $7E, $7E, $7E, $7E, $7E, $7E, $00
    .byte $00, $7E, $7E, $7E, $7E, $7E, $7E, $00,  $00, $7E, $7E, $7E, $7E, $7E, $7E, $00
