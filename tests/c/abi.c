/* The C ABI as a C program meets it. It is run against the static and the shared library. */
#include "check.h"

static FramelockConfig virtual_config(void) {
    FramelockConfig config;
    EXPECT_OK(framelock_config_init(&config, sizeof config));
    config.input_size = sizeof(uint16_t);
    config.transport = FRAMELOCK_TRANSPORT_EXTERNAL;
    config.clock = FRAMELOCK_CLOCK_MANUAL;
    return config;
}

static FramelockSession *connected(const FramelockConfig *config, uint32_t seat) {
    FramelockSession *session = NULL;
    EXPECT_OK(framelock_session_create(config, &session));
    EXPECT_OK(framelock_add_local_player(session, seat));
    EXPECT_OK(framelock_add_external_player(session, 1 - seat, 100 + (1 - seat)));
    EXPECT_OK(framelock_connect(session));
    return session;
}

static void exchange(FramelockSession *sessions[2], uint64_t time_us) {
    for (uint32_t from = 0; from < 2; from++) {
        uint8_t datagram[FRAMELOCK_MAX_DATAGRAM_SIZE];
        uint64_t route = 0;
        size_t size = 0;
        EXPECT_OK(framelock_set_time_us(sessions[from], time_us));
        EXPECT_OK(framelock_set_time_us(sessions[1 - from], time_us));
        while (framelock_take_datagram(sessions[from], &route, datagram, sizeof datagram, &size) == FRAMELOCK_OK) {
            EXPECT(route == 100 + (1 - from));
            EXPECT_OK(framelock_deliver_datagram(sessions[1 - from], 100 + from, datagram, size));
        }
        EXPECT(framelock_time_until_send_us(sessions[from]) <= 1000000);
    }
}

static void the_plain_loop_plays_a_match_from_connecting_to_ended(void) {
    FramelockConfig config = virtual_config();
    config.fake_lag_ms = 50;
    EXPECT_OK(framelock_generate_key(config.key));
    FramelockSession *sessions[2] = {connected(&config, 0), connected(&config, 1)};
    uint32_t sums[2] = {0, 0}, frames[2] = {0, 0};
    FramelockResult last[2] = {FRAMELOCK_OK, FRAMELOCK_OK};

    for (uint64_t us = 0; us < 8000000; us += 50) {
        exchange(sessions, us);
        for (uint32_t seat = 0; seat < 2 && us * 60 % 1000000 < 3000; seat++) {
            FramelockSession *session = sessions[seat];
            uint16_t pad = (uint16_t)(frames[seat] + seat);
            uint32_t frame = 0;
            EXPECT(framelock_push_local_input(session, seat, &pad, sizeof pad) >= 0);
            EXPECT_OK(framelock_poll_remote_input(session));
            last[seat] = framelock_step_frame(session, &frame);
            EXPECT(last[seat] >= 0 && !framelock_is_stalled(session) == (last[seat] != FRAMELOCK_STALLED));
            if (last[seat] != FRAMELOCK_OK) continue;
            EXPECT(frame == frames[seat]++);
            for (uint32_t player = 0; player < 2 && frame < 200; player++) {
                size_t size = 0;
                EXPECT_OK(framelock_frame_input(session, player, &pad, sizeof pad, &size));
                EXPECT(size == sizeof pad && pad == (frame < 4 ? 0 : frame - 4 + player));
                sums[seat] += pad;
            }
            if (seat == 0 && frame == 199) EXPECT_OK(framelock_leave(session));
        }
    }
    EXPECT(sums[0] > 0 && sums[0] == sums[1]);

    uint64_t seeds[2] = {0, 1};
    for (uint32_t seat = 0; seat < 2; seat++) {
        FramelockEnd end;
        FramelockStats stats;
        FramelockPlayerStats other;
        FramelockEvent event;
        EXPECT(last[seat] == FRAMELOCK_ENDED && framelock_state(sessions[seat]) == FRAMELOCK_STATE_ENDED);
        EXPECT_OK(framelock_get_end(sessions[seat], &end, sizeof end));
        EXPECT(end.reason == FRAMELOCK_END_LEFT && strcmp(end.text, "player 0 left") == 0);
        EXPECT_OK(framelock_get_stats(sessions[seat], &stats, sizeof stats));
        EXPECT(stats.struct_size == sizeof stats && stats.delay_frames == 4 && stats.delay_us == 66666);
        EXPECT_OK(framelock_get_player_stats(sessions[seat], 1 - seat, &other, sizeof other));
        EXPECT(other.peer == 1 - seat && other.round_trip_us / 1000 >= 99 && other.round_trip_us < 101000);
        EXPECT_OK(framelock_poll_event(sessions[seat], &event, sizeof event));
        EXPECT(event.kind == FRAMELOCK_EVENT_PEER_CONNECTED && event.peer == 1 - seat);
        EXPECT_OK(framelock_get_seed(sessions[seat], &seeds[seat]));
        framelock_session_destroy(sessions[seat]);
    }
    EXPECT(seeds[0] == seeds[1]);
}

static void a_bad_config_is_named(void) {
    FramelockConfig config = virtual_config();
    FramelockSession *session = (FramelockSession *)&config;
    config.delay_mode = 9;
    EXPECT_ERROR(framelock_session_create(&config, &session), FRAMELOCK_ERROR_ARGUMENT, "delay_mode is 9");
    EXPECT(session == NULL);
    config = virtual_config();
    config.game_id = "\xff";
    EXPECT_ERROR(framelock_session_create(&config, &session), FRAMELOCK_ERROR_ARGUMENT, "UTF-8");
    memset(&config, 0, sizeof config);
    EXPECT_ERROR(framelock_session_create(&config, &session), FRAMELOCK_ERROR_ARGUMENT, "config_init");
    EXPECT_ERROR(framelock_config_init(&config, sizeof(void *)), FRAMELOCK_ERROR_ARGUMENT, "sizeof");
}

static void null_pointers_are_errors(void) {
    FramelockConfig config = virtual_config();
    FramelockSession *session = connected(&config, 0);
    uint64_t route = 0;
    size_t size = 0;
    EXPECT_ERROR(framelock_connect(NULL), FRAMELOCK_ERROR_ARGUMENT, "session is NULL");
    EXPECT_ERROR(framelock_session_create(&config, NULL), FRAMELOCK_ERROR_ARGUMENT, "NULL");
    EXPECT_ERROR(framelock_push_local_input(session, 0, NULL, 2), FRAMELOCK_ERROR_ARGUMENT, "input is NULL");
    EXPECT_ERROR(framelock_get_stats(session, NULL, sizeof(FramelockStats)), FRAMELOCK_ERROR_ARGUMENT, "stats");
    EXPECT_ERROR(framelock_take_datagram(session, NULL, NULL, 0, &size), FRAMELOCK_ERROR_ARGUMENT, "route");
    EXPECT_ERROR(framelock_take_datagram(session, &route, NULL, 0, &size), FRAMELOCK_ERROR_BUFFER, "needed");
    EXPECT(size > 0 && size <= FRAMELOCK_MAX_DATAGRAM_SIZE);
    EXPECT_OK(framelock_deliver_datagram(session, 0, NULL, 0));
    EXPECT(!framelock_is_stalled(NULL) && framelock_time_until_tick_us(NULL) == UINT64_MAX);
    framelock_session_destroy(session);
    framelock_session_destroy(NULL);
}

static void a_struct_from_a_newer_header_is_filled_to_its_size_and_no_further(void) {
    struct {
        FramelockStats stats;
        uint64_t newer, beyond;
    } larger;
    FramelockConfig config = virtual_config();
    FramelockSession *session = connected(&config, 0);
    memset(&larger, 0xff, sizeof larger);
    EXPECT_OK(framelock_get_stats(session, &larger.stats, sizeof larger.stats + sizeof larger.newer));
    EXPECT(larger.stats.struct_size == sizeof larger.stats && larger.newer == 0 && larger.beyond == UINT64_MAX);
    EXPECT(framelock_wait_for_frame(session, 1000) == FRAMELOCK_TIMEOUT);
    framelock_session_destroy(session);
}

static void a_port_in_use_says_so(void) {
    FramelockConfig config;
    FramelockSession *first = NULL, *second = NULL;
    char address[32] = "127.0.0.1:0";
    EXPECT_OK(framelock_config_init(&config, sizeof config));
    config.bind_address = address;
    EXPECT_OK(framelock_session_create(&config, &first));
    snprintf(address, sizeof address, "127.0.0.1:%u", (unsigned)framelock_local_port(first));
    EXPECT_ERROR(framelock_session_create(&config, &second), FRAMELOCK_ERROR_PORT_IN_USE, address);
    framelock_session_destroy(first);
}

static FramelockSession *on_loopback(void) {
    FramelockConfig config;
    FramelockSession *session = NULL;
    EXPECT_OK(framelock_config_init(&config, sizeof config));
    EXPECT(!config.server_address && !config.relay_address && !config.follow_host && !config.discoverable);
    EXPECT(config.lan_port == 28740);
    config.bind_address = "127.0.0.1:0";
    config.lan_port = 0;
    EXPECT_OK(framelock_session_create(&config, &session));
    return session;
}

static void an_invite_is_copied_with_its_nul_or_not_at_all(void) {
    FramelockSession *host = on_loopback();
    char invite[FRAMELOCK_INVITE_SIZE];
    size_t size = 0, needed = 0;
    FramelockResult got;
    EXPECT_OK(framelock_add_local_player(host, 0));
    EXPECT_OK(framelock_add_open_seat(host, 1));
    EXPECT_OK(framelock_open_invites(host));
    memset(invite, '#', sizeof invite);
    while ((got = framelock_get_invite(host, invite, sizeof invite, &size)) == FRAMELOCK_NOT_READY) {
        EXPECT(invite[0] == 0 && size == 0);
        EXPECT(framelock_wait_for_frame(host, 1000) >= 0);
    }
    EXPECT(got == FRAMELOCK_OK && size > 1 && size == strlen(invite) + 1);
    memset(invite, '#', sizeof invite);
    EXPECT_ERROR(framelock_get_invite(host, invite, size - 1, &needed), FRAMELOCK_ERROR_BUFFER, "needed");
    EXPECT(needed == size && invite[0] == '#');
    EXPECT_OK(framelock_get_invite(host, invite, size, &needed));
    EXPECT_ERROR(framelock_get_invite(host, NULL, size, &needed), FRAMELOCK_ERROR_ARGUMENT, "invite is NULL");
    EXPECT_ERROR(framelock_get_spectator_invite(host, NULL, 0, &needed), FRAMELOCK_ERROR_BUFFER, "needed");
    framelock_session_destroy(host);
}

static void mistakes_in_meeting_are_named(void) {
    FramelockConfig config = virtual_config();
    FramelockSession *session = on_loopback(), *external = NULL;
    FramelockListing listing;
    char code[FRAMELOCK_CODE_SIZE];
    size_t size = 0;
    EXPECT_ERROR(framelock_open_room(NULL), FRAMELOCK_ERROR_ARGUMENT, "session is NULL");
    EXPECT_ERROR(framelock_quick_play(NULL, 1), FRAMELOCK_ERROR_ARGUMENT, "session is NULL");
    EXPECT_ERROR(framelock_join_room(session, NULL, 1), FRAMELOCK_ERROR_ARGUMENT, "code is NULL");
    EXPECT_ERROR(framelock_spectate_room(session, "\xff"), FRAMELOCK_ERROR_ARGUMENT, "UTF-8");
    EXPECT_ERROR(framelock_join_invite(session, NULL, 1), FRAMELOCK_ERROR_ARGUMENT, "invite is NULL");
    EXPECT_ERROR(framelock_spectate_invite(session, NULL), FRAMELOCK_ERROR_ARGUMENT, "invite is NULL");
    EXPECT_ERROR(framelock_accept_reply(session, NULL), FRAMELOCK_ERROR_ARGUMENT, "reply is NULL");
    EXPECT_ERROR(framelock_set_description(session, NULL), FRAMELOCK_ERROR_ARGUMENT, "description is NULL");
    EXPECT_ERROR(framelock_get_room_code(session, code, sizeof code, &size), FRAMELOCK_ERROR_STATE, "no room");
    EXPECT_ERROR(framelock_get_spectator_code(session, code, sizeof code, &size), FRAMELOCK_ERROR_STATE, "no room");
    EXPECT_ERROR(framelock_search(session, NULL), FRAMELOCK_ERROR_STATE, "lan_port");
    EXPECT_ERROR(framelock_get_listing(session, 0, &listing, sizeof listing), FRAMELOCK_ERROR_STATE, "search first");
    EXPECT_ERROR(framelock_get_listing(session, 0, &listing, sizeof(void *)), FRAMELOCK_ERROR_ARGUMENT, "sizeof");
    framelock_session_destroy(session);

    EXPECT_OK(framelock_session_create(&config, &external));
    EXPECT_ERROR(framelock_open_invites(external), FRAMELOCK_ERROR_STATE, "need UDP");
    framelock_session_destroy(external);
    config.lan_port = 65536;
    EXPECT_ERROR(framelock_session_create(&config, &external), FRAMELOCK_ERROR_ARGUMENT, "lan_port");
}

static void the_rules_are_off_and_lie_at_the_ends_of_their_structs(void) {
    const size_t word = sizeof(uint32_t);
    FramelockConfig config = virtual_config();
    FramelockSession *session = connected(&config, 0);
    FramelockStats stats;
    EXPECT(offsetof(FramelockConfig, allow_rejoin) == offsetof(FramelockConfig, lan_port) + word);
    EXPECT(offsetof(FramelockConfig, key_frame_interval) == offsetof(FramelockConfig, allow_rejoin) + 10 * word);
    EXPECT(offsetof(FramelockStats, speed_percent) == offsetof(FramelockStats, nat) + 4 * word);
    EXPECT(offsetof(FramelockReplayInfo, damaged_key_frames) == offsetof(FramelockReplayInfo, end_peer) + 3 * word);
    EXPECT(!config.allow_rejoin && !config.wait_for_rejoin && !config.allow_late_join && !config.host_migration);
    EXPECT(!config.allow_pause && !config.allow_speed && !config.repair_desyncs && config.ban_kicked);
    EXPECT(config.quorum == FRAMELOCK_QUORUM_MAJORITY && !config.snapshots && config.key_frame_interval == 600);
    EXPECT_OK(framelock_get_stats(session, &stats, sizeof stats));
    EXPECT(stats.leader == 0 && stats.paused_by == FRAMELOCK_NOBODY && stats.speed_percent == 100);
    framelock_session_destroy(session);
}

static void mistakes_in_coming_back_are_named(void) {
    FramelockConfig config = virtual_config();
    FramelockSession *session = NULL;
    uint8_t bytes[FRAMELOCK_MAX_TICKET_SIZE] = {0};
    size_t size = 1;
    config.quorum = 2;
    EXPECT_ERROR(framelock_session_create(&config, &session), FRAMELOCK_ERROR_ARGUMENT, "quorum is 2");
    config.quorum = FRAMELOCK_QUORUM_LEADER;
    config.repair_desyncs = config.allow_rejoin = 1;
    EXPECT_ERROR(framelock_session_create(&config, &session), FRAMELOCK_ERROR_ARGUMENT, "set snapshots");
    config.snapshots = 1;
    EXPECT_OK(framelock_session_create(&config, &session));
    EXPECT(framelock_get_ticket(session, bytes, sizeof bytes, &size) == FRAMELOCK_NOT_READY && size == 0);
    EXPECT_ERROR(framelock_rejoin(session, NULL, 1), FRAMELOCK_ERROR_ARGUMENT, "ticket is NULL");
    EXPECT_ERROR(framelock_rejoin_external(session, 0, bytes, 100), FRAMELOCK_ERROR_ARGUMENT, "ticket");
    EXPECT(!framelock_wants_snapshot(session) && !framelock_wants_snapshot(NULL));
    EXPECT_ERROR(framelock_give_snapshot(session, bytes, 1), FRAMELOCK_ERROR_STATE, "after a step");
    EXPECT_ERROR(framelock_seek(session, 0), FRAMELOCK_ERROR_STATE, "replay");
    framelock_session_destroy(session);
}

static void prediction_is_off_and_lies_at_the_ends_of_its_structs(void) {
    const size_t word = sizeof(uint32_t);
    FramelockConfig config = virtual_config();
    FramelockSession *session = connected(&config, 0);
    FramelockPrediction prediction;
    FramelockStats stats;
    EXPECT(offsetof(FramelockConfig, prediction_frames) == offsetof(FramelockConfig, key_frame_interval) + word);
    EXPECT(offsetof(FramelockConfig, check_prediction) == offsetof(FramelockConfig, prediction_frames) + word);
    EXPECT(offsetof(FramelockStats, joining) == offsetof(FramelockStats, speed_percent) + word);
    EXPECT(offsetof(FramelockStats, unsure_frames) == offsetof(FramelockStats, joining) + 2 * word);
    EXPECT(offsetof(FramelockStats, redone_frames) == offsetof(FramelockStats, unsure_frames) + word);
    EXPECT(offsetof(FramelockStats, redone_frames) % sizeof(uint64_t) == 0);
    EXPECT(offsetof(FramelockPrediction, frame) == word && offsetof(FramelockPrediction, first_changed) == 2 * word);
    EXPECT(!config.prediction_frames && !config.check_prediction);
    EXPECT_OK(framelock_get_stats(session, &stats, sizeof stats));
    EXPECT(!stats.joining && stats.unsure_frames == 0 && stats.redone_frames == 0);
    EXPECT(framelock_tick_scale(session) == 1 && framelock_tick_scale(NULL) == 1);
    EXPECT_ERROR(framelock_predict_frame(session, &prediction, sizeof prediction), FRAMELOCK_ERROR_STATE, "is off");
    framelock_session_destroy(session);
}

static void mistakes_in_predicting_are_named(void) {
    FramelockConfig config = virtual_config();
    FramelockSession *session = NULL;
    FramelockPrediction prediction;
    uint16_t pad = 0;
    config.prediction_frames = FRAMELOCK_MAX_PREDICTION_FRAMES + 1;
    EXPECT_ERROR(framelock_session_create(&config, &session), FRAMELOCK_ERROR_ARGUMENT, "prediction_frames");
    config.prediction_frames = 8;
    session = connected(&config, 0);
    EXPECT_ERROR(framelock_predict_frame(session, NULL, sizeof prediction), FRAMELOCK_ERROR_ARGUMENT, "prediction");
    EXPECT_ERROR(framelock_predict_frame(session, &prediction, sizeof(uint32_t)), FRAMELOCK_ERROR_ARGUMENT, "sizeof");
    EXPECT(framelock_predict_frame(session, &prediction, sizeof prediction) == FRAMELOCK_NOT_READY);
    EXPECT_ERROR(framelock_predicted_input(session, 0, 0, &pad, sizeof pad, NULL), FRAMELOCK_ERROR_STATE, "no frame");
    EXPECT_ERROR(framelock_set_prediction_frames(session, 9), FRAMELOCK_ERROR_ARGUMENT, "config");
    framelock_session_destroy(session);
}

static void the_mesh_is_the_default_and_the_hub_lies_at_the_ends_of_its_structs(void) {
    const size_t word = sizeof(uint32_t);
    FramelockConfig config = virtual_config();
    FramelockSession *session = NULL;
    EXPECT(offsetof(FramelockConfig, topology) == offsetof(FramelockConfig, join_timeout_ms) + word);
    EXPECT(offsetof(FramelockConfig, hub_finish_percent) == offsetof(FramelockConfig, topology) + 3 * word);
    EXPECT(offsetof(FramelockPlayerStats, stand_in_frames) == offsetof(FramelockPlayerStats, nat) + word);
    EXPECT(config.topology == FRAMELOCK_TOPOLOGY_MESH && !config.hub_wait_ms);
    EXPECT(!config.record_messages && !config.hub_finish_percent);
    config.player_count = FRAMELOCK_MAX_PLAYERS + 1;
    EXPECT_ERROR(framelock_session_create(&config, &session), FRAMELOCK_ERROR_ARGUMENT, "topology");
    config.topology = 3;
    EXPECT_ERROR(framelock_session_create(&config, &session), FRAMELOCK_ERROR_ARGUMENT, "topology is 3");
    config.topology = FRAMELOCK_TOPOLOGY_HUB;
    config.host_migration = 1;
    EXPECT_ERROR(framelock_session_create(&config, &session), FRAMELOCK_ERROR_ARGUMENT, "host_migration");
}

static void public_play_lies_at_the_ends_of_its_structs_and_needs_a_server(void) {
    FramelockConfig config = virtual_config();
    FramelockSession *session = NULL;
    EXPECT(offsetof(FramelockConfig, login_token) > offsetof(FramelockConfig, hub_finish_percent));
    EXPECT(offsetof(FramelockListing, topology) == offsetof(FramelockListing, description) + FRAMELOCK_DESCRIPTION_SIZE);
    EXPECT(!config.login_token && !config.list_room && config.use_gateway);
    config.transport = FRAMELOCK_TRANSPORT_UDP;
    config.bind_address = "127.0.0.1:0";
    config.game_id = "abi";
    EXPECT_OK(framelock_session_create(&config, &session));
    EXPECT_ERROR(framelock_quick_play(session, 1), FRAMELOCK_ERROR_STATE, "server_address");
    EXPECT_ERROR(framelock_search(session, "*"), FRAMELOCK_ERROR_STATE, "server_address");
    framelock_session_destroy(session);
}

static void a_hub_with_no_seat_makes_the_frames_of_a_guest_with_all_32(void) {
    const uint32_t last_seat = FRAMELOCK_MAX_HUB_PLAYERS - 1;
    FramelockConfig config = virtual_config();
    FramelockSession *sessions[2] = {NULL, NULL};
    config.topology = FRAMELOCK_TOPOLOGY_HUB;
    config.player_count = FRAMELOCK_MAX_HUB_PLAYERS;
    config.pacing = FRAMELOCK_PACING_TICK;
    EXPECT_OK(framelock_session_create(&config, &sessions[0]));
    EXPECT_OK(framelock_session_create(&config, &sessions[1]));
    FramelockSession *hub = sessions[0], *guest = sessions[1];
    for (uint32_t seat = 0; seat <= last_seat; seat++) EXPECT_OK(framelock_add_open_seat(hub, seat));
    EXPECT_OK(framelock_connect(hub));
    EXPECT_OK(framelock_join_external(guest, 100, config.player_count));

    const uint16_t held = 7;
    uint16_t pad = 0;
    uint32_t frame = 0;
    FramelockResult stepped = FRAMELOCK_NOT_READY;
    for (uint64_t us = 0; us < 8000000 && stepped != FRAMELOCK_ENDED; us += 1000) {
        exchange(sessions, us);
        EXPECT_OK(framelock_poll_remote_input(hub));
        EXPECT(framelock_set_held_input(guest, framelock_local_player(guest, last_seat), &held, sizeof held) >= 0);
        EXPECT(framelock_push_held_input(guest) >= 0);
        EXPECT_OK(framelock_poll_remote_input(guest));
        stepped = framelock_step_frame(guest, &frame);
        if (stepped != FRAMELOCK_OK || frame != 100) continue;
        EXPECT_OK(framelock_frame_input(guest, last_seat, &pad, sizeof pad, NULL));
        EXPECT_OK(framelock_leave(hub));
    }
    FramelockEvent event;
    FramelockEnd end;
    EXPECT(pad == held && framelock_local_player(hub, 0) == FRAMELOCK_NOBODY);
    EXPECT_OK(framelock_poll_event(guest, &event, sizeof event));
    EXPECT(event.kind == FRAMELOCK_EVENT_PEER_CONNECTED && event.peer == FRAMELOCK_HUB_PEER);
    EXPECT_OK(framelock_get_end(guest, &end, sizeof end));
    EXPECT(end.reason == FRAMELOCK_END_HUB_LEFT);
    framelock_session_destroy(hub);
    framelock_session_destroy(guest);
}

int main(void) {
    EXPECT(framelock_version() == FRAMELOCK_VERSION && *framelock_last_error() == '\0');
    the_plain_loop_plays_a_match_from_connecting_to_ended();
    a_bad_config_is_named();
    null_pointers_are_errors();
    a_struct_from_a_newer_header_is_filled_to_its_size_and_no_further();
    a_port_in_use_says_so();
    an_invite_is_copied_with_its_nul_or_not_at_all();
    mistakes_in_meeting_are_named();
    the_rules_are_off_and_lie_at_the_ends_of_their_structs();
    mistakes_in_coming_back_are_named();
    prediction_is_off_and_lies_at_the_ends_of_its_structs();
    mistakes_in_predicting_are_named();
    the_mesh_is_the_default_and_the_hub_lies_at_the_ends_of_its_structs();
    public_play_lies_at_the_ends_of_its_structs_and_needs_a_server();
    a_hub_with_no_seat_makes_the_frames_of_a_guest_with_all_32();
    puts("ok");
    return 0;
}
