/* A libretro core that leaves its battery save out of its state, and that once it runs reports only
 * the part of the save that is in use. Each frame mixes the pads and the save into its RAM. */
#include <libretro.h>
#include <string.h>

enum { BLANK = 0xff };

static uint8_t battery[256];
static uint32_t ram;
static bool is_running;
static retro_input_state_t read_button;

unsigned retro_api_version(void) { return RETRO_API_VERSION; }
void retro_get_system_info(struct retro_system_info *info) {
    info->library_name = "Battery";
    info->library_version = "1";
}
void retro_get_system_av_info(struct retro_system_av_info *info) {
    *info = (struct retro_system_av_info){{64, 64, 64, 64, 1}, {60, 48000}};
}
void retro_set_environment(retro_environment_t callback) {}
void retro_set_video_refresh(retro_video_refresh_t callback) {}
void retro_set_audio_sample(retro_audio_sample_t callback) {}
void retro_set_audio_sample_batch(retro_audio_sample_batch_t callback) {}
void retro_set_input_poll(retro_input_poll_t callback) {}
void retro_set_input_state(retro_input_state_t callback) { read_button = callback; }
void retro_set_controller_port_device(unsigned port, unsigned device) {}
void retro_init(void) { memset(battery, BLANK, sizeof battery); }
void retro_deinit(void) {}
bool retro_load_game(const struct retro_game_info *game) { return true; }
void retro_unload_game(void) {}

void retro_run(void) {
    is_running = true;
    for (unsigned bit = 0; bit < 32; bit++) ram = ram * 31 + read_button(bit / 16, RETRO_DEVICE_JOYPAD, 0, bit % 16);
    for (size_t at = 0; at < sizeof battery; at++) ram = ram * 31 + battery[at];
    battery[0] = ram % BLANK;
}

size_t retro_serialize_size(void) { return sizeof ram; }
bool retro_serialize(void *data, size_t size) { return size == sizeof ram && memcpy(data, &ram, size); }
bool retro_unserialize(const void *data, size_t size) { return size == sizeof ram && memcpy(&ram, data, size); }
void *retro_get_memory_data(unsigned id) { return id == RETRO_MEMORY_SAVE_RAM ? (void *)battery : &ram; }

size_t retro_get_memory_size(unsigned id) {
    if (id != RETRO_MEMORY_SAVE_RAM) return sizeof ram;
    size_t size = sizeof battery;
    while (is_running && size > 0 && battery[size - 1] == BLANK) size--;
    return size;
}
