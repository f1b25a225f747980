/*
 * framelock: delay-based (lockstep) netcode. Licence: MIT OR Apache-2.0.
 * Generated from src/ffi by `cargo xtask header`; do not edit.
 *
 * - FRAMELOCK_OK is 0. Positive results are normal outcomes. A negative result is misuse or a system
 *   failure: the call has changed nothing, and framelock_last_error() names the cause and the fix.
 * - Any call with a result can give FRAMELOCK_ERROR_ARGUMENT for a value outside what its comment
 *   allows, and FRAMELOCK_ERROR_STATE if it is made at another time or on another kind of session.
 * - Every call but framelock_session_destroy() is safe from any thread. There are no callbacks.
 * - Pointers must not be NULL unless stated, or unless their size is 0. Strings are UTF-8, and
 *   copied. A buffer that is too short sets *size to what is needed, and consumes nothing.
 * - Structs only ever grow at the end. Pass `sizeof` yours, and no byte beyond it is touched.
 * - Later versions add event kinds and end reasons. Ignore a kind that you do not know.
 */

#ifndef FRAMELOCK_H
#define FRAMELOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/**
 * This header's version, as 10000 * major + 100 * minor + patch.
 */
#define FRAMELOCK_VERSION 300

/**
 * The most players in a mesh.
 */
#define FRAMELOCK_MAX_PLAYERS 16

/**
 * The most players in a match that has a hub.
 */
#define FRAMELOCK_MAX_HUB_PLAYERS 32

/**
 * The peer id of a hub that holds no seat, or that has not admitted us. It is no seat's number, so do
 * not index by it.
 */
#define FRAMELOCK_HUB_PEER 32

/**
 * The largest input of one player for one frame, in bytes.
 */
#define FRAMELOCK_MAX_INPUT_SIZE 1024

/**
 * The longest delay, in frames.
 */
#define FRAMELOCK_MAX_DELAY_FRAMES 60

/**
 * The largest datagram, in bytes.
 */
#define FRAMELOCK_MAX_DATAGRAM_SIZE 1160

/**
 * The largest command, in bytes.
 */
#define FRAMELOCK_MAX_COMMAND_SIZE 16384

/**
 * The largest message, in bytes.
 */
#define FRAMELOCK_MAX_MESSAGE_SIZE 256

/**
 * The largest data of a match, in bytes.
 */
#define FRAMELOCK_MAX_MATCH_DATA_SIZE 134217728

/**
 * The largest data of one player, in bytes.
 */
#define FRAMELOCK_MAX_PLAYER_DATA_SIZE 65536

/**
 * The most spectators of one peer.
 */
#define FRAMELOCK_MAX_SPECTATORS 32

/**
 * The size of a key, in bytes.
 */
#define FRAMELOCK_KEY_SIZE 32

/**
 * The player or peer value that means "none".
 */
#define FRAMELOCK_NOBODY 4294967295

/**
 * Delay mode: `delay_frames` for the whole match. If peers differ, the largest applies, within
 * every peer's `max_delay_frames`.
 */
#define FRAMELOCK_DELAY_FIXED 0

/**
 * Delay mode: measured before the match, and constant during it.
 */
#define FRAMELOCK_DELAY_VARIABLE 1

/**
 * Delay mode: starts as variable, and grows by the number of frames stalled when the link causes a
 * stall.
 */
#define FRAMELOCK_DELAY_DYNAMIC 2

/**
 * Delay mode: starts as variable, then moves up and down to minimise lag plus frozen time. The
 * default.
 */
#define FRAMELOCK_DELAY_ADAPTIVE 3

/**
 * Pacing: the game ticks on its own timer or vsync. The default.
 */
#define FRAMELOCK_PACING_GAME 0

/**
 * Pacing: the game ticks while framelock_time_until_tick_us() is 0. This holds the peers in
 * phase, which saves half a frame of delay.
 */
#define FRAMELOCK_PACING_TICK 1

/**
 * Pacing: as tick, and the game also pushes input when framelock_time_until_input_us() is 0, so
 * the adaptive delay need not be a whole number of frames.
 */
#define FRAMELOCK_PACING_SUBFRAME 2

/**
 * Transport: a UDP socket that the session owns. The default.
 */
#define FRAMELOCK_TRANSPORT_UDP 0

/**
 * Transport: the game carries the datagrams, over Steam, EOS or a console's network.
 */
#define FRAMELOCK_TRANSPORT_EXTERNAL 1

/**
 * Clock: the operating system's monotonic clock. The default.
 */
#define FRAMELOCK_CLOCK_SYSTEM 0

/**
 * Clock: framelock_set_time_us(), for tests in virtual time.
 */
#define FRAMELOCK_CLOCK_MANUAL 1

/**
 * Quorum: the side with more than half of the peers, and at least two, plays on. It may replace a
 * silent leader. The default.
 */
#define FRAMELOCK_QUORUM_MAJORITY 0

/**
 * Quorum: the leader's side plays on, even if that is the leader alone. Another peer becomes
 * the leader only if this one leaves cleanly.
 */
#define FRAMELOCK_QUORUM_LEADER 1

/**
 * Topology: every peer sends its input to every other, and all wait for the slowest. The default.
 */
#define FRAMELOCK_TOPOLOGY_MESH 0

/**
 * Topology: the host makes the frames on its own clock and waits for nobody. It may hold seats or none.
 */
#define FRAMELOCK_TOPOLOGY_HUB 1

/**
 * Topology: the room's server is the hub. Nobody hosts: the player who opens the room leads it, and
 * another takes over when that one goes.
 */
#define FRAMELOCK_TOPOLOGY_SERVER 2

/**
 * State: players are being added.
 */
#define FRAMELOCK_STATE_CREATED 0

/**
 * State: connecting to a peer, or waiting for one to connect.
 */
#define FRAMELOCK_STATE_CONNECTING 1

/**
 * State: connected and measuring the link. The match starts when every peer is ready.
 */
#define FRAMELOCK_STATE_LOBBY 2

/**
 * State: a match is running, or the other peers have yet to confirm its finish.
 */
#define FRAMELOCK_STATE_RUNNING 3

/**
 * State: after framelock_leave(), while the last input and the disconnect notice are being
 * delivered.
 */
#define FRAMELOCK_STATE_LEAVING 4

/**
 * State: over. framelock_get_end() says why.
 */
#define FRAMELOCK_STATE_ENDED 5

/**
 * Stall cause: the session is not stalled.
 */
#define FRAMELOCK_STALL_NONE 0

/**
 * Stall cause: the link delayed or lost the input.
 */
#define FRAMELOCK_STALL_LINK 1

/**
 * Stall cause: the peer's game is slow or loading, and has not given the input yet.
 */
#define FRAMELOCK_STALL_GAME 2

/**
 * Stall cause: the peer was itself stalled, waiting for someone else's input.
 */
#define FRAMELOCK_STALL_KNOCK_ON 3

/**
 * NAT: too few STUN servers have answered to tell, or there are none.
 */
#define FRAMELOCK_NAT_UNKNOWN 0

/**
 * NAT: none; the machine has a public address of its own.
 */
#define FRAMELOCK_NAT_OPEN 1

/**
 * NAT: the public address is the same for every destination, so others can usually get through.
 */
#define FRAMELOCK_NAT_CONE 2

/**
 * NAT: each destination sees another port, so most matches need the relay.
 */
#define FRAMELOCK_NAT_SYMMETRIC 3

/**
 * Path: there is no such link, or it has no path yet.
 */
#define FRAMELOCK_PATH_NONE 0

/**
 * Path: UDP, straight to the peer or the hub.
 */
#define FRAMELOCK_PATH_DIRECT 1

/**
 * Path: the external transport.
 */
#define FRAMELOCK_PATH_EXTERNAL 2

/**
 * Path: the host passes the datagrams on.
 */
#define FRAMELOCK_PATH_FORWARDED 3

/**
 * Path: UDP, to a relay.
 */
#define FRAMELOCK_PATH_RELAYED 4

/**
 * Path: a browser's WebTransport datagrams, to the server's hub or its relay.
 */
#define FRAMELOCK_PATH_WEB_TRANSPORT 5

/**
 * Path: a WebSocket, to the server's hub or its relay. A loss on it holds back all that follows.
 */
#define FRAMELOCK_PATH_WEB_SOCKET 6

/**
 * Event: the handshake with `peer` is done.
 */
#define FRAMELOCK_EVENT_PEER_CONNECTED 1

/**
 * Event: an incoming connection was refused, and the session keeps waiting for others. `value` is
 * a FRAMELOCK_MISMATCH_*.
 */
#define FRAMELOCK_EVENT_REFUSED 2

/**
 * Event: `peer` is ready to start.
 */
#define FRAMELOCK_EVENT_PEER_READY 3

/**
 * Event: a match is about to reach its first frame here, which is 0 unless this session starts from
 * a snapshot. `value` is its delay in frames.
 */
#define FRAMELOCK_EVENT_MATCH_STARTED 4

/**
 * Event: the delay is now `value` frames.
 */
#define FRAMELOCK_EVENT_DELAY_CHANGED 5

/**
 * Event: nothing has come from `peer` for the interrupt timeout.
 */
#define FRAMELOCK_EVENT_PEER_INTERRUPTED 6

/**
 * Event: the link to `peer` is fine, but its game has given no input for the interrupt timeout.
 */
#define FRAMELOCK_EVENT_WAITING_FOR_GAME 7

/**
 * Event: `peer` has recovered after FRAMELOCK_EVENT_PEER_INTERRUPTED or
 * FRAMELOCK_EVENT_WAITING_FOR_GAME, or has rejoined and caught up. After a rejoin it may be the
 * local peer.
 */
#define FRAMELOCK_EVENT_PEER_RESUMED 8

/**
 * Event: the session is over. `value` is a FRAMELOCK_END_*, about `peer`.
 */
#define FRAMELOCK_EVENT_ENDED 9

/**
 * Event: `peer` is gone and the session goes on. `value` is a FRAMELOCK_END_*. In a match, its
 * seats are empty from `frame` on.
 */
#define FRAMELOCK_EVENT_PEER_LEFT 10

/**
 * Event: every peer has confirmed that the match is finished after `value` frames, and the session
 * is back in the lobby.
 */
#define FRAMELOCK_EVENT_MATCH_FINISHED 11

/**
 * Event: checksums first differ after `frame`. Bit n of `value` is set if peer n differs from the
 * majority. If there is no majority, every peer's bit is set. It is 0 for a replay or spectator
 * that differs from the record.
 */
#define FRAMELOCK_EVENT_DESYNC 12

/**
 * Event: a spectator has joined or left, and `value` now watch through this peer.
 */
#define FRAMELOCK_EVENT_SPECTATORS_CHANGED 13

/**
 * Event: the recording is closed. `value` is a FRAMELOCK_RECORDING_*.
 */
#define FRAMELOCK_EVENT_RECORDING_STOPPED 14

/**
 * Event: the match's data has arrived or been replaced, and has `value` bytes.
 */
#define FRAMELOCK_EVENT_MATCH_DATA 15

/**
 * Event: the data of the player in seat `value` has arrived, been replaced or been removed.
 */
#define FRAMELOCK_EVENT_PLAYER_DATA 16

/**
 * Event: the delay should decrease but is stuck at `value` frames. Lowering it drops a repeated
 * input sample, and the local input never repeats. framelock_set_analog_mask() marks the bits to
 * ignore when samples are compared.
 */
#define FRAMELOCK_EVENT_DELAY_STUCK 17

/**
 * Event: the room's code is ready, or the room is open again after FRAMELOCK_EVENT_SERVER_LOST.
 */
#define FRAMELOCK_EVENT_ROOM_OPENED 18

/**
 * Event: the room's server has been silent for 25 s, so for now nobody can join by the code.
 * Matches go on. If the room was ever open, the session keeps trying.
 */
#define FRAMELOCK_EVENT_SERVER_LOST 19

/**
 * Event: a search of a room or an address has found nothing. `value` is a FRAMELOCK_END_*.
 */
#define FRAMELOCK_EVENT_SEARCH_FAILED 20

/**
 * Event: every send has failed for half a second. `value` is the OS error code.
 */
#define FRAMELOCK_EVENT_SEND_FAILED 21

/**
 * Event: there is a new rejoin ticket. Fetch it with framelock_get_ticket(), and save it.
 */
#define FRAMELOCK_EVENT_NEW_TICKET 22

/**
 * Event: `peer` has joined or rejoined the running match. Its seats are filled from `frame` on, if
 * they were empty.
 */
#define FRAMELOCK_EVENT_PEER_JOINED 23

/**
 * Event: `peer` is now the leader, and can make the host-only calls.
 */
#define FRAMELOCK_EVENT_LEADER_CHANGED 24

/**
 * Event: `peer` has paused the match, and `frame` is the first frame that does not run until the
 * match resumes.
 */
#define FRAMELOCK_EVENT_MATCH_PAUSED 25

/**
 * Event: the match goes on after a pause.
 */
#define FRAMELOCK_EVENT_MATCH_RESUMED 26

/**
 * Event: after `frame`, the speed is `value` percent of the tick rate.
 */
#define FRAMELOCK_EVENT_SPEED_CHANGED 27

/**
 * Event: after a desync, the peers whose bits are set in `value` receive another peer's state
 * after `frame`, and checksums are compared again.
 */
#define FRAMELOCK_EVENT_REPAIR 28

/**
 * Event: with `check_prediction`, `frame` gave a different checksum when it was re-simulated.
 */
#define FRAMELOCK_EVENT_REDO_DIFFERS 29

/**
 * Event: this game has asked for more delay than the `value` frames that `peer` allows, and does
 * not get it.
 */
#define FRAMELOCK_EVENT_DELAY_REFUSED 30

/**
 * Event: the game of `peer` did not give a snapshot that a repair, a joiner or a spectator needed.
 * If it was for a repair, no other repair is tried until that game provides a snapshot.
 */
#define FRAMELOCK_EVENT_SNAPSHOT_MISSED 31

/**
 * Event: the start of the match no longer fits in `history_size`, so nobody can rejoin, join or
 * begin to watch it through this peer.
 */
#define FRAMELOCK_EVENT_HISTORY_FULL 32

/**
 * Event: an external TURN relay has refused this session. `value` is TURN's error code, such as
 * 401 for wrong or expired credentials. Peers that have a direct path play on, and the session
 * asks again later.
 */
#define FRAMELOCK_EVENT_RELAY_REFUSED 33

/**
 * Event: on a hub with no seat, every player is gone, so the match has broken off after `value` frames
 * and has no result. The session is back in the lobby.
 */
#define FRAMELOCK_EVENT_MATCH_ABANDONED 34

/**
 * Recording: the match is over, or the game stopped it.
 */
#define FRAMELOCK_RECORDING_FINISHED 1

/**
 * Recording: it has reached its capacity or the largest size of a file. What was written still plays.
 */
#define FRAMELOCK_RECORDING_OUT_OF_ROOM 2

/**
 * Recording: the file could not be written; the disk may be full. What was written still plays.
 */
#define FRAMELOCK_RECORDING_WRITE_FAILED 3

/**
 * End: the peer left on purpose.
 */
#define FRAMELOCK_END_LEFT 1

/**
 * End: the peer was silent for the disconnect timeout.
 */
#define FRAMELOCK_END_TIMED_OUT 2

/**
 * End: the peer never answered, or never connected.
 */
#define FRAMELOCK_END_NO_ANSWER 3

/**
 * End: the peer's host name has no address that this socket can reach.
 */
#define FRAMELOCK_END_UNKNOWN_HOST 4

/**
 * End: the peer refused the connection.
 */
#define FRAMELOCK_END_REFUSED 5

/**
 * End: the peer was not ready within the ready timeout.
 */
#define FRAMELOCK_END_NEVER_READY 6

/**
 * End: the peer stalled the match, or gave its hub no input, for the stall timeout.
 */
#define FRAMELOCK_END_STALLED_TOO_LONG 7

/**
 * End: the peer sent something that no correct peer sends.
 */
#define FRAMELOCK_END_PROTOCOL_VIOLATION 8

/**
 * End: framelock hit a bug.
 */
#define FRAMELOCK_END_INTERNAL 9

/**
 * End: framelock_close_route() was called for the peer's route.
 */
#define FRAMELOCK_END_ROUTE_CLOSED 10

/**
 * End: the host removed the peer.
 */
#define FRAMELOCK_END_KICKED 11

/**
 * End: the peer lost contact with too many others, and stopped because they may be continuing
 * without it.
 */
#define FRAMELOCK_END_NO_MAJORITY 12

/**
 * End: the part of the match that this spectator or joiner needs is no longer kept.
 */
#define FRAMELOCK_END_HISTORY_LOST 13

/**
 * End: the replay has been played to its end.
 */
#define FRAMELOCK_END_REPLAY_OVER 14

/**
 * End: the match's data or a snapshot exceeds the peer's `max_data_size` or its available memory.
 */
#define FRAMELOCK_END_DATA_TOO_LARGE 15

/**
 * End: no room has that code.
 */
#define FRAMELOCK_END_WRONG_CODE 16

/**
 * End: the room of that code is closed: its host has left.
 */
#define FRAMELOCK_END_ROOM_CLOSED 17

/**
 * End: no server in `server_address` answered.
 */
#define FRAMELOCK_END_NO_SERVER 18

/**
 * End: the server does not have the key in `server_address`.
 */
#define FRAMELOCK_END_WRONG_SERVER_KEY 19

/**
 * End: the server is running, but UDP does not get through to it, and a WebSocket does not either or
 * `use_gateway` is off.
 */
#define FRAMELOCK_END_UDP_BLOCKED 20

/**
 * End: the server has reached a limit, or runs another version.
 */
#define FRAMELOCK_END_SERVER_REFUSED 21

/**
 * End: the game that was asked for the snapshot that this session starts from did not provide it.
 */
#define FRAMELOCK_END_NO_SNAPSHOT 22

/**
 * End: the peer was too slow to catch up with the match that it was joining, or to keep up with
 * its hub.
 */
#define FRAMELOCK_END_TOO_SLOW 23

/**
 * End: the match finished, or lost a peer, just as this one was joining it.
 */
#define FRAMELOCK_END_JOIN_INTERRUPTED 24

/**
 * End: the hub has left, and with it the match.
 */
#define FRAMELOCK_END_HUB_LEFT 25

/**
 * End: the hub was silent for the disconnect timeout, or its route was closed.
 */
#define FRAMELOCK_END_HUB_LOST 26

/**
 * End: the server admits only players who have logged in, and `login_token` is missing, forged,
 * expired or another user's. The text says which.
 */
#define FRAMELOCK_END_LOGIN_REFUSED 27

/**
 * Mismatch: the versions of framelock speak different protocols.
 */
#define FRAMELOCK_MISMATCH_PROTOCOL_VERSION 1

/**
 * Mismatch: the key.
 */
#define FRAMELOCK_MISMATCH_KEY 2

/**
 * Mismatch: game_id.
 */
#define FRAMELOCK_MISMATCH_GAME_ID 3

/**
 * Mismatch: input_size.
 */
#define FRAMELOCK_MISMATCH_INPUT_SIZE 4

/**
 * Mismatch: the tick rate.
 */
#define FRAMELOCK_MISMATCH_TICK_RATE 5

/**
 * Mismatch: player_count.
 */
#define FRAMELOCK_MISMATCH_PLAYER_COUNT 6

/**
 * Mismatch: delay_mode.
 */
#define FRAMELOCK_MISMATCH_DELAY_MODE 7

/**
 * Mismatch: the peers disagree on who holds which seat.
 */
#define FRAMELOCK_MISMATCH_SEATS 8

/**
 * Mismatch: the settings match, but the connection is denied. FramelockEnd.denial says why.
 */
#define FRAMELOCK_MISMATCH_FULL 9

/**
 * Mismatch: the host has enabled a rule, such as allow_rejoin, that the other peer has not.
 */
#define FRAMELOCK_MISMATCH_RULES 10

/**
 * Mismatch: one peer insists on more delay than the other allows.
 */
#define FRAMELOCK_MISMATCH_DELAY_LIMITS 11

/**
 * Mismatch: topology.
 */
#define FRAMELOCK_MISMATCH_TOPOLOGY 12

/**
 * Denial: the requested seats are taken, or all spectator slots are.
 */
#define FRAMELOCK_DENIAL_TAKEN 1

/**
 * Denial: a match is under way. The peer may connect again afterwards.
 */
#define FRAMELOCK_DENIAL_UNDER_WAY 2

/**
 * Denial: a spectator connected to a peer that accepts none.
 */
#define FRAMELOCK_DENIAL_NO_SPECTATORS 3

/**
 * Denial: that session is over.
 */
#define FRAMELOCK_DENIAL_ENDED 4

/**
 * Denial: the ticket belongs to another group's session.
 */
#define FRAMELOCK_DENIAL_FOREIGN_TICKET 5

/**
 * Denial: the ticket's seats are no longer reserved, or have passed to another player.
 */
#define FRAMELOCK_DENIAL_STALE_TICKET 6

/**
 * Denial: the ticket has been used, and the session that used it has fetched a newer one.
 */
#define FRAMELOCK_DENIAL_SUPERSEDED_TICKET 7

/**
 * Denial: the connecting peer was kicked earlier.
 */
#define FRAMELOCK_DENIAL_KICKED 8

/**
 * Denial: the start of the match is no longer kept. The connecting session ends as
 * FRAMELOCK_END_HISTORY_LOST.
 */
#define FRAMELOCK_DENIAL_HISTORY_LOST 9

/**
 * Denial: the session that fetched the ticket is still playing, as when a game is started twice.
 * Keep the ticket.
 */
#define FRAMELOCK_DENIAL_TICKET_IN_USE 10

/**
 * Denial: the seat is assigned to another address, and without a key only that address can take
 * it. The connecting peer gets no reply, so this shows only in the text of
 * FRAMELOCK_EVENT_REFUSED.
 */
#define FRAMELOCK_DENIAL_OTHER_ADDRESS 11

/**
 * The size of the text in an event or an end, its NUL included.
 */
#define FRAMELOCK_TEXT_SIZE 192

/**
 * For framelock_finish_match(): the first frame that no peer can have stepped yet.
 */
#define FRAMELOCK_COMING_FRAME 4294967295

/**
 * A buffer of this size holds any room code, its NUL included.
 */
#define FRAMELOCK_CODE_SIZE 16

/**
 * A buffer of this size holds any invite, its NUL included.
 */
#define FRAMELOCK_INVITE_SIZE 320

/**
 * The size of the description in a listing, its NUL included.
 */
#define FRAMELOCK_DESCRIPTION_SIZE 128

/**
 * The size of the address in a listing, its NUL included.
 */
#define FRAMELOCK_ADDRESS_SIZE 64

/**
 * The most frames that may be shown before they are confirmed.
 */
#define FRAMELOCK_MAX_PREDICTION_FRAMES 30

/**
 * The largest ticket, in bytes.
 */
#define FRAMELOCK_MAX_TICKET_SIZE 1024

/**
 * The most bytes of your own that a recording carries.
 */
#define FRAMELOCK_MAX_METADATA_SIZE 65536

/**
 * The largest replay, in bytes. A recording stops before it grows larger.
 */
#define FRAMELOCK_MAX_REPLAY_SIZE 268435456

/**
 * The slowest speed, in percent of the tick rate.
 */
#define FRAMELOCK_MIN_SPEED_PERCENT 25

/**
 * The fastest speed, in percent of the tick rate.
 */
#define FRAMELOCK_MAX_SPEED_PERCENT 400

/**
 * One machine's part in a match.
 */
typedef struct FramelockSession FramelockSession;

/**
 * The result of a call: 0 or positive for a normal outcome, negative for misuse or a system
 * failure.
 */
typedef int32_t FramelockResult;

/**
 * A session's settings. Start from framelock_config_init() and change what you need.
 * Peers must agree on player_count, input_size, the tick rate, topology, game_id, key and in a mesh
 * delay_mode, though `follow_host` takes the host's count, rate and mode.
 * A guest must also set each of the host's rules.
 */
typedef struct FramelockConfig {
  /**
   * The size of this struct. Set by framelock_config_init().
   */
  uint32_t struct_size;
  /**
   * Seats in the match. More than 16 need a hub as the `topology`. From 1 to 32. Default 2.
   */
  uint32_t player_count;
  /**
   * The UDP address to listen on: ":7000" for both IPv4 and IPv6, "192.0.2.1:7000" or
   * "[::1]:7000". The default takes any free port. Default NULL.
   */
  const char *bind_address;
  /**
   * Names the game and the version of its simulation, such as "brawl 1.2". Peers whose ids differ
   * refuse each other. Default NULL.
   */
  const char *game_id;
  /**
   * A shared secret: only its holders can take a seat. Without one, the first caller can, unless
   * the seat was given an address. All zeros, the default, means no key.
   */
  uint8_t key[FRAMELOCK_KEY_SIZE];
  /**
   * Bytes in one player's input for one frame. From 0 to 1024. Default 0.
   */
  uint32_t input_size;
  /**
   * The tick rate is this divided by `tick_rate_denominator`, and must be 1 to 240 frames per
   * second. Default 60.
   */
  uint32_t tick_rate_numerator;
  /**
   * The tick rate's divisor, at most 1000000. For 59.94 Hz, divide 60000 by 1001. Default 1.
   */
  uint32_t tick_rate_denominator;
  /**
   * How the input delay is chosen. Fixed uses `delay_frames`. Variable measures the link before
   * each match. Dynamic also grows after a stall. Adaptive moves up and down during play. One of
   * FRAMELOCK_DELAY_*. Default FRAMELOCK_DELAY_ADAPTIVE.
   */
  uint32_t delay_mode;
  /**
   * The input delay in fixed mode, and in every mode offline. From 0 to 60. Default 6.
   */
  uint32_t delay_frames;
  /**
   * The lowest delay that the automatic modes choose. A peer whose maximum is lower cannot
   * connect. From 0 to 60. Default 1.
   */
  uint32_t min_delay_frames;
  /**
   * The highest delay that this peer plays with, whatever the others ask for. In fixed mode, its
   * own `delay_frames` is allowed too. From 0 to 60. Default 15.
   */
  uint32_t max_delay_frames;
  /**
   * Who decides when a tick happens. Peers may differ in this. One of FRAMELOCK_PACING_*. Default
   * FRAMELOCK_PACING_GAME.
   */
  uint32_t pacing;
  /**
   * What carries the datagrams. One of FRAMELOCK_TRANSPORT_*. Default FRAMELOCK_TRANSPORT_UDP.
   */
  uint32_t transport;
  /**
   * Where the session gets the time. One of FRAMELOCK_CLOCK_*. Default FRAMELOCK_CLOCK_SYSTEM.
   */
  uint32_t clock;
  /**
   * Serves the UDP socket from a thread, which keeps the link alive while the game loads and
   * timestamps arrivals exactly. The manual clock never starts one. Either 0 or 1. Default 1.
   */
  uint32_t network_thread;
  /**
   * Makes this peer ready as soon as it connects. Turn it off to load or choose characters first,
   * and then set the peer ready yourself. Either 0 or 1. Default 1.
   */
  uint32_t auto_ready;
  /**
   * How long to call a peer that does not answer. Allow minutes if people pass replies to invites
   * by hand. 0 means never. Default 10000.
   */
  uint32_t connect_timeout_ms;
  /**
   * How long to wait for a peer to call. 0 means never. Default 0.
   */
  uint32_t listen_timeout_ms;
  /**
   * How long to wait, once ready, for a connected peer to become ready, or for a peer to confirm a
   * finish. 0 means never. Default 0.
   */
  uint32_t ready_timeout_ms;
  /**
   * How long one stall, or the wait for a peer to confirm a finish, may last. A pause does not
   * count. At the default, a silent peer is left to `disconnect_timeout_ms`. 0 means never.
   * Default 120000.
   */
  uint32_t stall_timeout_ms;
  /**
   * How long a peer may be silent before it is reported as interrupted. At least 200 ms. 0 means
   * never. Default 500.
   */
  uint32_t interrupt_timeout_ms;
  /**
   * How long a peer may be silent before it is dropped. The default becomes 60 s where the match
   * waits for the peer to rejoin. At least 200 ms. 0 means never. Default 10000.
   */
  uint32_t disconnect_timeout_ms;
  /**
   * For testing: one-way lag added to each datagram that this peer sends. From 0 to 5000 ms.
   * Default 0.
   */
  uint32_t fake_lag_ms;
  /**
   * For testing: the most random lag added to each datagram, on top of the fake lag. From 0 to
   * 5000 ms. Default 0.
   */
  uint32_t fake_jitter_ms;
  /**
   * For testing: the percentage of sent datagrams that are dropped. From 0 to 100. Default 0.
   */
  float fake_loss_percent;
  /**
   * For adaptive delay: the lag, in ms, that is worth paying to avoid 1% of frozen time. Raise it
   * for smoother play, lower it for sharper controls. From 1 to 10000. Default 66.7.
   */
  float frozen_price_ms;
  /**
   * Your own id for the user at this machine, which the other peers see in the player stats.
   * Default 0.
   */
  uint64_t user_id;
  /**
   * Lets other players learn this peer's address and talk to it directly. When it is off, a
   * guest's address or route is given to no other guest, and the host forwards for it; a host
   * gives no guest another's. In a room, this peer then plays only through the relay, so that no
   * other player learns its address. Either 0 or 1. Default 1.
   */
  uint32_t share_addresses;
  /**
   * How many spectators this peer serves. From 0 to 32. Default 0.
   */
  uint32_t max_spectators;
  /**
   * How far spectators are held behind the players. Newer input is never sent to them. From 0 to
   * 3600000 ms. Default 0.
   */
  uint32_t spectator_delay_ms;
  /**
   * Bytes of the match kept for spectators and joiners to catch up from. They are reserved only if
   * there can be any, and touched only as they are used. The default holds hours of four mice with
   * a checksum on every frame. From 65536 to 268435456. Default 33554432.
   */
  uint32_t history_size;
  /**
   * The largest match data or snapshot that this peer accepts, in bytes. The memory is reserved
   * only when the data arrives. From 0 to 134217728. Default 16777216.
   */
  uint64_t max_data_size;
  /**
   * Where `framelock serve` runs, for rooms, STUN and the relay: one or more of "host:port#key",
   * as it prints, separated by commas. Rooms need the key of every server that is not on loopback.
   * For invites alone, any STUN server's "host:port" will do. Default NULL.
   */
  const char *server_address;
  /**
   * For a game with its own lobby and TURN server: "user:password@host:port". Default NULL.
   */
  const char *relay_address;
  /**
   * Makes a session that joins or watches use the host's player count, tick rate and, in a mesh,
   * delay mode in place of its own. The stats then have them. Either 0 or 1. Default 0.
   */
  uint32_t follow_host;
  /**
   * Makes a host answer searches of the LAN and of its address. Anyone who finds it can join
   * without a code or an invite, unless there is a key. Either 0 or 1. Default 0.
   */
  uint32_t discoverable;
  /**
   * The UDP port on which discoverable hosts listen for LAN searches, or 0 for none. Any number of
   * hosts can share it. Default 28740.
   */
  uint32_t lan_port;
  /**
   * Lets a dropped peer rejoin the match with its ticket. It is a rule: the host's applies to all,
   * and a guest that lacks it is refused. Either 0 or 1. Default 0.
   */
  uint32_t allow_rejoin;
  /**
   * Keeps a match of three or more stalled while a peer rejoins, as a match of two is, so that its
   * seats are never empty. It needs `allow_rejoin`. It is a rule: the host's applies to all, and a
   * guest that lacks it is refused. Either 0 or 1. Default 0.
   */
  uint32_t wait_for_rejoin;
  /**
   * Lets a new player take an empty seat during a match. It is a rule: the host's applies to all,
   * and a guest that lacks it is refused. Either 0 or 1. Default 0.
   */
  uint32_t allow_late_join;
  /**
   * Lets another peer take over the lobby, the rematch and the room when the host is gone. It is a
   * rule: the host's applies to all, and a guest that lacks it is refused. Either 0 or 1. Default
   * 0.
   */
  uint32_t host_migration;
  /**
   * Who plays on when peers lose each other: the side with a majority of the peers, or the
   * leader's side even if the leader is alone. It is a rule: the host's applies to all, and a
   * guest that lacks it is refused. One of FRAMELOCK_QUORUM_*. Default FRAMELOCK_QUORUM_MAJORITY.
   */
  uint32_t quorum;
  /**
   * Lets any peer pause and resume the match. It is a rule: the host's applies to all, and a guest
   * that lacks it is refused. Either 0 or 1. Default 0.
   */
  uint32_t allow_pause;
  /**
   * Lets any peer change the speed of the match. It is a rule: the host's applies to all, and a
   * guest that lacks it is refused. Either 0 or 1. Default 0.
   */
  uint32_t allow_speed;
  /**
   * Sends the others' state to a peer whose checksum differs. It needs `snapshots`. It is a rule:
   * the host's applies to all, and a guest that lacks it is refused. Either 0 or 1. Default 0.
   */
  uint32_t repair_desyncs;
  /**
   * Refuses a kicked peer's user id and address from then on. Only the host's setting counts.
   * Either 0 or 1. Default 1.
   */
  uint32_t ban_kicked;
  /**
   * Says that this game saves and loads its state when the session asks, for quick joins, repairs
   * and seeking. Either 0 or 1. Default 0.
   */
  uint32_t snapshots;
  /**
   * With `snapshots`: the frames between a recording's key frames, or 0 for none. Fewer make
   * seeking quicker and the file larger. Default 600.
   */
  uint32_t key_frame_interval;
  /**
   * How many predicted frames may be shown before they are confirmed. Above 0, the game must run
   * predicted frames and roll back. Each peer chooses for itself. From 0 to 30. Default 0.
   */
  uint32_t prediction_frames;
  /**
   * For testing offline: makes the game roll back its last `prediction_frames` on every tick, and
   * compares their checksums. Either 0 or 1. Default 0.
   */
  uint32_t check_prediction;
  /**
   * With `allow_rejoin` and `allow_late_join`: the time after which a new player may take a
   * dropped peer's seats. Its ticket works until one does. Only the host's setting counts. 0 means
   * never. Default 120000.
   */
  uint32_t seat_reservation_ms;
  /**
   * How long a peer that joins a running match may go without gaining on it, as it does while it
   * loads a level or a snapshot. Only the host's setting counts. At least 10000 ms. 0 means never.
   * Default 30000.
   */
  uint32_t join_timeout_ms;
  /**
   * How the machines are connected. In a mesh everyone waits for everyone, which is best for two
   * players or a few on good lines. With a hub, the host makes the frames and waits for nobody, so
   * each guest has only the lag of its own line. With the server, the room's server is that hub,
   * and nobody hosts. One of FRAMELOCK_TOPOLOGY_*. Default FRAMELOCK_TOPOLOGY_MESH.
   */
  uint32_t topology;
  /**
   * How long a hub holds the match for one late player, before it goes on with that player's last
   * input. A wait as long as `stall_timeout_ms` is strict lockstep. Only the setting of the hub,
   * or of the player who opens the server's, counts. Default 0.
   */
  uint32_t hub_wait_ms;
  /**
   * Puts the messages that are sent during a match into this peer's recordings, and gives them to
   * its spectators. Either 0 or 1. Default 0.
   */
  uint32_t record_messages;
  /**
   * With a hub: the share of the guests that must call for a finish, so that one stranger cannot
   * end everyone's match. At 0 any one can, as in a mesh, and the hub itself always can. Only the
   * setting of the hub, or of the player who opens the server's, counts. From 0 to 100. Default 0.
   */
  uint32_t hub_finish_percent;
  /**
   * For a server that admits only players who have logged in: the token that your login service
   * has made for this `user_id`, of at most 900 bytes. Default NULL.
   */
  const char *login_token;
  /**
   * Shows the room that this session opens to everyone who searches the server for this `game_id`,
   * and to quick play. Anyone can then join it, unless there is a key. It needs a `game_id`.
   * Either 0 or 1. Default 0.
   */
  uint32_t list_room;
  /**
   * Reaches a room's server by a WebSocket while UDP does not get through to it. A browser always
   * does. Either 0 or 1. Default 1.
   */
  uint32_t use_gateway;
} FramelockConfig;

/**
 * Statistics for the whole session. Link figures are those of the worst link.
 */
typedef struct FramelockStats {
  /**
   * The bytes of this struct that the library filled in.
   */
  uint32_t struct_size;
  /**
   * Frames stepped in this match.
   */
  uint32_t frames;
  /**
   * The current delay, rounded up. In the lobby, the delay to expect.
   */
  uint32_t delay_frames;
  /**
   * The current delay, as a duration.
   */
  uint32_t delay_us;
  /**
   * The smoothed round trip.
   */
  uint32_t round_trip_us;
  /**
   * The mean deviation of the round trip.
   */
  uint32_t jitter_us;
  /**
   * Recent loss, in the worse direction.
   */
  float loss_percent;
  /**
   * Stalls so far.
   */
  uint32_t stalls;
  /**
   * The total time spent stalled.
   */
  uint64_t stalled_us;
  /**
   * While stalled, the peer whose input is missing; otherwise FRAMELOCK_NOBODY.
   */
  uint32_t waiting_for;
  /**
   * Why that input is missing: one of FRAMELOCK_STALL_*.
   */
  uint32_t stall_cause;
  /**
   * Bytes sent, without IP and UDP headers.
   */
  uint64_t bytes_sent;
  /**
   * Bytes received, without IP and UDP headers.
   */
  uint64_t bytes_received;
  /**
   * Datagrams sent.
   */
  uint64_t datagrams_sent;
  /**
   * Datagrams received, bad ones included.
   */
  uint64_t datagrams_received;
  /**
   * Datagrams dropped as malformed, forged, stale or repeated.
   */
  uint64_t bad_datagrams;
  /**
   * Events dropped because the game did not poll them and the queue filled up.
   * framelock_poll_event() says which kinds can be dropped.
   */
  uint64_t dropped_events;
  /**
   * The size of the match's data, once that is known.
   */
  uint64_t match_data_size;
  /**
   * Bytes of match data received so far. On the host, the count of the guest that is furthest
   * behind.
   */
  uint64_t match_data_done;
  /**
   * The number of seats: from the config, or with `follow_host` from the host once connected.
   */
  uint32_t player_count;
  /**
   * The tick rate's numerator: from the config, or with `follow_host` from the host once
   * connected.
   */
  uint32_t tick_rate_numerator;
  /**
   * The tick rate's denominator: from the config, or with `follow_host` from the host once
   * connected.
   */
  uint32_t tick_rate_denominator;
  /**
   * One of FRAMELOCK_DELAY_*: from the config, or with `follow_host` from the host once
   * connected.
   */
  uint32_t delay_mode;
  /**
   * This machine's NAT type: one of FRAMELOCK_NAT_*.
   */
  uint32_t nat;
  /**
   * The peer that leads, which starts as the host; FRAMELOCK_NOBODY until this one has a seat. A
   * later leader becomes the host only with `host_migration`, `allow_rejoin`, `allow_late_join` or
   * the leader's quorum. A hub always leads, as FRAMELOCK_HUB_PEER if it has no seat.
   */
  uint32_t leader;
  /**
   * 1 if this peer may make the host-only calls.
   */
  uint32_t is_host;
  /**
   * While the match is paused, the peer that paused it; otherwise FRAMELOCK_NOBODY.
   */
  uint32_t paused_by;
  /**
   * The speed, in percent of the tick rate.
   */
  uint32_t speed_percent;
  /**
   * 1 while this peer is joining a running match, and its input does not count yet.
   */
  uint32_t joining;
  /**
   * The current limit on predicted frames that are not yet confirmed.
   */
  uint32_t prediction_frames;
  /**
   * With prediction, the number of frames that are shown but not yet confirmed.
   */
  uint32_t unsure_frames;
  /**
   * With prediction, the total number of frames that the game was told to re-simulate.
   */
  uint64_t redone_frames;
  /**
   * Bit n is set while peer n gives no checksums though others do, so that no frame is verified.
   */
  uint32_t peers_without_checksums;
  /**
   * Frames that this game stepped beyond FramelockMatchInfo.frames, and that do not count: it had
   * not yet heard of the finish, or the other peers never got their input.
   */
  uint32_t excess_frames;
  /**
   * How this machine's datagrams leave it: one of FRAMELOCK_PATH_*. Of several links, it is the
   * least direct.
   */
  uint32_t path;
  /**
   * One of FRAMELOCK_TOPOLOGY_*, as in the config. A replay has a mesh, or a hub if it has more than
   * 16 seats.
   */
  uint32_t topology;
} FramelockStats;

/**
 * One player, and the link to the peer that holds that seat. Link figures are 0 for a local player,
 * and a hub's guest has no link to the other guests.
 */
typedef struct FramelockPlayerStats {
  /**
   * The bytes of this struct that the library filled in.
   */
  uint32_t struct_size;
  /**
   * The machine that holds the seat, named by its lowest seat; or FRAMELOCK_NOBODY.
   */
  uint32_t peer;
  /**
   * 1 if that is this machine.
   */
  uint32_t local;
  /**
   * 1 if it is ready for the next match.
   */
  uint32_t ready;
  /**
   * 1 while its link is interrupted.
   */
  uint32_t interrupted;
  /**
   * The smoothed round trip.
   */
  uint32_t round_trip_us;
  /**
   * The mean deviation of the round trip.
   */
  uint32_t jitter_us;
  /**
   * Recent loss, in the worse direction.
   */
  float loss_percent;
  /**
   * How long before it was needed the latest input arrived; negative if it was late.
   */
  int64_t slack_us;
  /**
   * Stalls caused by the link to this peer.
   */
  uint32_t link_stalls;
  /**
   * Stalls caused by this peer's game being slow. For a local seat, the stalls caused by the
   * local loop ticking later than the delay allows for.
   */
  uint32_t game_stalls;
  /**
   * Time spent in stalls caused by the link.
   */
  uint64_t link_stalled_us;
  /**
   * Time spent in stalls caused by the game.
   */
  uint64_t game_stalled_us;
  /**
   * The `user_id` in that machine's config.
   */
  uint64_t user_id;
  /**
   * 1 while we reach that machine through the host.
   */
  uint32_t forwarded;
  /**
   * The seats that it holds, a bit for each.
   */
  uint32_t seats;
  /**
   * On the host, how much of the match's data that guest has.
   */
  uint64_t match_data_done;
  /**
   * 1 while a relay carries the datagrams between us and that machine.
   */
  uint32_t relayed;
  /**
   * That machine's NAT type: one of FRAMELOCK_NAT_*.
   */
  uint32_t nat;
  /**
   * With a hub: the frames of this match on which the seat's input was late, and had a stand-in.
   */
  uint32_t stand_in_frames;
  /**
   * How our datagrams for that machine leave this one: one of FRAMELOCK_PATH_*.
   */
  uint32_t path;
} FramelockPlayerStats;

/**
 * Something for the game to show or log. Events come at different frames on different peers, so
 * the simulation must never act on one.
 */
typedef struct FramelockEvent {
  /**
   * The bytes of this struct that the library filled in.
   */
  uint32_t struct_size;
  /**
   * One of FRAMELOCK_EVENT_*. Ignore kinds that you do not know.
   */
  uint32_t kind;
  /**
   * The machine that it is about, named by its lowest seat; or FRAMELOCK_NOBODY.
   */
  uint32_t peer;
  /**
   * A value whose meaning depends on `kind`, or 0.
   */
  uint32_t value;
  /**
   * A frame whose meaning depends on `kind`, or 0.
   */
  uint32_t frame;
  /**
   * The event in English, fit for a log.
   */
  char text[FRAMELOCK_TEXT_SIZE];
} FramelockEvent;

/**
 * How a session ended.
 */
typedef struct FramelockEnd {
  /**
   * The bytes of this struct that the library filled in.
   */
  uint32_t struct_size;
  /**
   * One of FRAMELOCK_END_*.
   */
  uint32_t reason;
  /**
   * The machine that the reason is about, named by its lowest seat. It may be this one,
   * which is FRAMELOCK_NOBODY if it holds no seat.
   */
  uint32_t peer;
  /**
   * Frames below this one were stepped here with inputs that the other peers are known to hold.
   */
  uint32_t agreed_frames;
  /**
   * With FRAMELOCK_END_REFUSED, one of FRAMELOCK_MISMATCH_*; otherwise 0.
   */
  uint32_t mismatch;
  /**
   * The cause and the fix, in English.
   */
  char text[FRAMELOCK_TEXT_SIZE];
  /**
   * With FRAMELOCK_MISMATCH_FULL, one of FRAMELOCK_DENIAL_*; otherwise 0.
   */
  uint32_t denial;
  /**
   * If the cause is that this machine could not send, the OS error code; otherwise 0.
   */
  int32_t system_error;
} FramelockEnd;

/**
 * The running match, or else the last one.
 */
typedef struct FramelockMatchInfo {
  /**
   * The bytes of this struct that the library filled in.
   */
  uint32_t struct_size;
  /**
   * Counts the session's matches from 1.
   */
  uint32_t number;
  /**
   * The match's id, the same on every peer and in its replays.
   */
  uint64_t id;
  /**
   * The shared random seed.
   */
  uint64_t seed;
  /**
   * A hash of every input, command and empty seat in the first `frames` frames. Report it with
   * `id`, `frames` and a ranked result: honest peers report the same. It is not a signature.
   */
  uint64_t digest;
  /**
   * Frames stepped. Once the match or the session is over, those that the peers agreed on.
   */
  uint32_t frames;
  /**
   * The number of verified frames: all peers' checksums matched on the last of them, and no
   * earlier one has differed since the last repair. A spectator or a replay never counts more
   * than the players did.
   */
  uint32_t verified_frames;
  /**
   * Bit n is set if seat n was filled when the match began.
   */
  uint32_t seats;
  /**
   * For a spectator, a replay or a joiner that is catching up, the frames that are buffered and
   * not yet stepped.
   */
  uint32_t buffered_frames;
} FramelockMatchInfo;

/**
 * A game that framelock_search() has found.
 */
typedef struct FramelockListing {
  /**
   * The bytes of this struct that the library filled in.
   */
  uint32_t struct_size;
  /**
   * 1 if this session could join it: it has the same game_id, input_size and topology, and no rule
   * that this one lacks.
   */
  uint32_t compatible;
  /**
   * The game's number of seats, taken or not.
   */
  uint32_t player_count;
  /**
   * The game's tick rate is this divided by tick_rate_denominator.
   */
  uint32_t tick_rate_numerator;
  /**
   * The denominator of the game's tick rate.
   */
  uint32_t tick_rate_denominator;
  /**
   * One of FRAMELOCK_DELAY_*.
   */
  uint32_t delay_mode;
  /**
   * The number of seats that are free to join now: none during a match, unless its host has
   * `allow_late_join`.
   */
  uint32_t free_seats;
  /**
   * How many more spectators its host would serve.
   */
  uint32_t spectator_places;
  /**
   * 1 while a match is running.
   */
  uint32_t under_way;
  /**
   * 1 if its host has a key.
   */
  uint32_t needs_key;
  /**
   * The round trip to the game, or for a listed room to its server. 0 for a search of a code.
   */
  uint32_t round_trip_us;
  /**
   * What to give to framelock_join(). Empty for a room, which is joined by its code.
   */
  char address[FRAMELOCK_ADDRESS_SIZE];
  /**
   * What its host has given to framelock_set_description(), in UTF-8.
   */
  char description[FRAMELOCK_DESCRIPTION_SIZE];
  /**
   * One of FRAMELOCK_TOPOLOGY_*.
   */
  uint32_t topology;
  /**
   * For a listed room, what to give to framelock_join_room(). Empty for any other search.
   */
  char code[FRAMELOCK_CODE_SIZE];
} FramelockListing;

/**
 * Which frames a game is to show, and which of them it has to re-simulate.
 */
typedef struct FramelockPrediction {
  /**
   * The bytes of this struct that the library filled in.
   */
  uint32_t struct_size;
  /**
   * The new frame to show. With FRAMELOCK_HALTED, the last frame that is still valid. That wraps
   * to UINT32_MAX if none is, so loop with `f != frame + 1` and never with `<=`.
   */
  uint32_t frame;
  /**
   * The frame to roll back to: the earliest that has changed since the game was last told of it.
   * It is never a frame that has been stepped. If every prediction was right, it is `frame`, or
   * with FRAMELOCK_HALTED `frame + 1`.
   */
  uint32_t first_changed;
} FramelockPrediction;

/**
 * The settings and the length of a replay.
 */
typedef struct FramelockReplayInfo {
  /**
   * The bytes of this struct that the library filled in.
   */
  uint32_t struct_size;
  /**
   * The version of the file's format.
   */
  uint32_t format_version;
  /**
   * Seats in the match.
   */
  uint32_t player_count;
  /**
   * Bytes in one player's input for one frame.
   */
  uint32_t input_size;
  /**
   * Frames per second are this over tick_rate_denominator.
   */
  uint32_t tick_rate_numerator;
  /**
   * Seconds that tick_rate_numerator frames take.
   */
  uint32_t tick_rate_denominator;
  /**
   * One of FRAMELOCK_DELAY_*: the mode in which the match was played.
   */
  uint32_t delay_mode;
  /**
   * The match's length, as far as it was recorded. The last frame is one less.
   */
  uint32_t frames;
  /**
   * 1 if the recording was never finished: the game crashed, or it ran out of room.
   */
  uint32_t cut_short;
  /**
   * Bytes that framelock_get_replay_metadata() gives.
   */
  uint32_t metadata_size;
  /**
   * One of FRAMELOCK_END_* if the recording session ended before the match was finished, or 0.
   */
  uint32_t end_reason;
  /**
   * The peer that end_reason is about, or FRAMELOCK_NOBODY.
   */
  uint32_t end_peer;
  /**
   * The first frame that it holds: 0, unless the recording session started from a snapshot.
   */
  uint32_t first_frame;
  /**
   * The number of key frames, which are saved game states that make framelock_seek() quick.
   */
  uint32_t key_frames;
  /**
   * How many more key frames were recorded, but are damaged or cut off.
   */
  uint32_t damaged_key_frames;
  /**
   * 1 if the players agreed that the match was finished. If not, it has no result.
   */
  uint32_t finished;
  /**
   * The frames for which the players' checksums agreed. Formats 1 and 2 do not say, and give 0.
   */
  uint32_t verified_frames;
} FramelockReplayInfo;

/**
 * The call did what was asked.
 */
#define FRAMELOCK_OK 0

/**
 * A remote input for the next frame is missing. Keep drawing, and try again.
 */
#define FRAMELOCK_STALLED 1

/**
 * It is too early: the match has not started or is paused, the tick is not due, or what was asked
 * for is on its way.
 */
#define FRAMELOCK_NOT_READY 2

/**
 * The session is over; framelock_get_end() says why.
 */
#define FRAMELOCK_ENDED 3

/**
 * Nothing was stored: the session is stalled, has this frame's input, does not want it yet, or
 * only watches.
 */
#define FRAMELOCK_IGNORED 4

/**
 * There is nothing to give: no datagram, no event, or nobody in that seat.
 */
#define FRAMELOCK_EMPTY 5

/**
 * A wait ran out of time.
 */
#define FRAMELOCK_TIMEOUT 6

/**
 * The queue is full, so nothing was sent. Try again on a later tick.
 */
#define FRAMELOCK_FULL 7

/**
 * There is no new frame to predict, but the prediction says which of the shown frames are still
 * valid.
 */
#define FRAMELOCK_HALTED 8

/**
 * An argument or a config value is NULL, out of range or malformed.
 */
#define FRAMELOCK_ERROR_ARGUMENT -1

/**
 * The call is out of order, or does not suit the session's transport or clock.
 */
#define FRAMELOCK_ERROR_STATE -2

/**
 * The buffer is too short. `*size` says what is needed, and nothing was consumed.
 */
#define FRAMELOCK_ERROR_BUFFER -3

/**
 * The replay is damaged, too large, of a newer format, of another game, or no replay at all.
 */
#define FRAMELOCK_ERROR_REPLAY -4

/**
 * Another socket has the port.
 */
#define FRAMELOCK_ERROR_PORT_IN_USE -5

/**
 * The operating system refused a socket, a thread or a file.
 */
#define FRAMELOCK_ERROR_SYSTEM -6

/**
 * A bug in the library. The session has ended, and may only be destroyed.
 */
#define FRAMELOCK_ERROR_INTERNAL -7

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * The library's version, in the form of FRAMELOCK_VERSION. A program works with any library
 * whose version is at least that of the header it was built with.
 */
uint32_t framelock_version(void);

/**
 * The cause and the fix of this thread's last negative result; empty if there has been none.
 * Never NULL. The text stays until this thread's next negative result.
 */
const char *framelock_last_error(void);

/**
 * Writes FRAMELOCK_KEY_SIZE random bytes to `key`, for your lobby to hand to every player.
 */
FramelockResult framelock_generate_key(uint8_t *key);

/**
 * Fills in the defaults. Pass `sizeof(FramelockConfig)` as `size`.
 */
FramelockResult framelock_config_init(struct FramelockConfig *config, size_t size);

/**
 * Creates a session from a copy of `config`, and on UDP binds its socket. On failure, such as
 * a bad config value or FRAMELOCK_ERROR_PORT_IN_USE, `*session` is NULL.
 */
FramelockResult framelock_session_create(const struct FramelockConfig *config,
                                         struct FramelockSession **session);

/**
 * Leaves, stops the network thread and frees the port. It waits for a recording's file to be
 * complete. On UDP it also waits up to 250 ms for the disconnect notice to get through, up to 1 s
 * for the others to confirm a recorded finish, and up to 5 s for spectators to get the end of the
 * match. No other call on the session may be under way or follow. NULL is fine.
 */
void framelock_session_destroy(struct FramelockSession *session);

/**
 * Seats a player on this machine, before framelock_connect(). A machine may hold several seats;
 * with all of them local, the session plays offline with the same timing.
 */
FramelockResult framelock_add_local_player(struct FramelockSession *session, uint32_t player);

/**
 * Seats a player on another machine, reached over UDP, before framelock_connect(). `address` is
 * "host:port", with an IPv4 address, a bracketed IPv6 address or a name; NULL means that they
 * connect to us. Both sides may initiate the connection. Players with the same address share a
 * machine. Without a key, a seat that is given an address is only for that address.
 */
FramelockResult framelock_add_remote_player(struct FramelockSession *session,
                                            uint32_t player,
                                            const char *address);

/**
 * Starts the handshake, once every seat has been added. Never blocks: an unknown host, a refusal
 * or no answer ends the session later, with that reason.
 */
FramelockResult framelock_connect(struct FramelockSession *session);

/**
 * Says whether this peer is ready for the next match to start. Each start sets it back to
 * `auto_ready`. Clearing it has no effect on a start that the host has already ordered.
 */
FramelockResult framelock_set_ready(struct FramelockSession *session, bool ready);

/**
 * Leaves, in any state. The last input and a disconnect notice are resent until acknowledged, for
 * at most a second. Spectators are then sent the rest of a finished match, for as long as they
 * make progress. The state is FRAMELOCK_STATE_LEAVING meanwhile; keep an external transport going
 * till it ends.
 */
FramelockResult framelock_leave(struct FramelockSession *session);

/**
 * One of FRAMELOCK_STATE_*. A NULL session counts as ended.
 */
uint32_t framelock_state(const struct FramelockSession *session);

/**
 * The UDP port that was bound, which is worth asking after binding port 0. It is 0 with the
 * external transport, or in a browser.
 */
uint16_t framelock_local_port(const struct FramelockSession *session);

/**
 * Gets the match's random seed, which is the same on every peer and known before frame 0.
 * FRAMELOCK_NOT_READY until FRAMELOCK_EVENT_MATCH_STARTED.
 */
FramelockResult framelock_get_seed(const struct FramelockSession *session, uint64_t *seed);

/**
 * Sets the time, with FRAMELOCK_CLOCK_MANUAL. Any origin will do, but going back is an error.
 */
FramelockResult framelock_set_time_us(struct FramelockSession *session, uint64_t time_us);

/**
 * Changes the config's fake lag, jitter and loss, at any time.
 */
FramelockResult framelock_set_fake_link(struct FramelockSession *session,
                                        uint32_t lag_ms,
                                        uint32_t jitter_ms,
                                        float loss_percent);

/**
 * Submits a local player's input for this tick: `input_size` bytes of absolute state, such as the
 * buttons held. It is sent at once, and takes effect after the input delay.
 *
 * FRAMELOCK_IGNORED when stalled, when this frame's input is stored already, or before its time
 * under library pacing. FRAMELOCK_NOT_READY before the match, and FRAMELOCK_ENDED after it.
 */
FramelockResult framelock_push_local_input(struct FramelockSession *session,
                                           uint32_t player,
                                           const void *input,
                                           size_t size);

/**
 * Whether a push for this local player would be stored now, for a game that cannot build an input
 * twice. While it is false, the tick needs no push. False for a NULL session or another's seat.
 *
 * A match can end, or be paused, between this call and the push. Keep an input that is not stored,
 * and push it the next time that this is true.
 */
bool framelock_wants_input(struct FramelockSession *session, uint32_t player);

/**
 * Processes received datagrams, and runs timers. Never blocks. Call it every tick, in every state.
 */
FramelockResult framelock_poll_remote_input(struct FramelockSession *session);

/**
 * Advances to the next frame if every player's input for it is here. On FRAMELOCK_OK, and only
 * then, read the inputs and update the game once. `frame`, which may be NULL, gets its number.
 *
 * FRAMELOCK_STALLED while a remote input, or a hub's frame, is missing. FRAMELOCK_NOT_READY before
 * the match, or before the tick is due. FRAMELOCK_ENDED once the session is over and every complete
 * frame has been stepped. It is an error if a local player was not pushed since the last frame.
 *
 * After framelock_predict_frame() it gives the confirmed frames, of which there may be none or
 * several, and then FRAMELOCK_NOT_READY.
 */
FramelockResult framelock_step_frame(struct FramelockSession *session, uint32_t *frame);

/**
 * Copies a player's input for the frame just stepped. `size`, which may be NULL, gets
 * `input_size`. An empty seat gives zeros and FRAMELOCK_EMPTY, on the same frames on every peer,
 * so the simulation may act on that. It is an error before the first frame.
 */
FramelockResult framelock_frame_input(const struct FramelockSession *session,
                                      uint32_t player,
                                      void *input,
                                      size_t capacity,
                                      size_t *size);

/**
 * True from a stalled step until the missing input is in. False outside a running match.
 */
bool framelock_is_stalled(const struct FramelockSession *session);

/**
 * While true, tick again at once, without drawing: a joiner is catching up, a hub's guest has
 * fallen behind, a spectator has more than half a second buffered, or a replay has yet to step the
 * target frame of a seek. That can take many ticks, so limit how many you run before you draw.
 */
bool framelock_is_behind(const struct FramelockSession *session);

/**
 * Whether to run another tick before drawing. Each engine frame, ask with `ticks_run` counting up
 * from 0, and stop when this is false or a tick yields no frame. False for a NULL session.
 *
 * Under library pacing it allows the ticks that are due, up to 32. Under game pacing it allows one
 * per engine frame, scaled by the match's speed, so ask with 0 only once in each. While
 * framelock_is_behind(), it allows `catch_up_ticks` more.
 */
bool framelock_should_tick(struct FramelockSession *session,
                           uint32_t ticks_run,
                           uint32_t catch_up_ticks);

/**
 * Microseconds until the next tick. Under library pacing, run ticks while this is 0 and steps
 * succeed; a stalled tick stays due, and ticks fall due outside a match too. Under game pacing
 * it merely counts down one period from the last step. UINT64_MAX for a NULL session.
 */
uint64_t framelock_time_until_tick_us(struct FramelockSession *session);

/**
 * Microseconds until input is wanted. Under sub-frame pacing, read the pad and push when this is
 * 0; under the others it is the time until the tick. UINT64_MAX for a NULL session.
 */
uint64_t framelock_time_until_input_us(struct FramelockSession *session);

/**
 * The share of the current tick that has passed, 0 to 1, for drawing between two frames.
 */
float framelock_tick_fraction(const struct FramelockSession *session);

/**
 * How long the present tick is, as a multiple of the tick rate's period: 0.5 at double speed, and
 * up to 2% off while library pacing brings the peers into phase. Stretch a frame's sound by it,
 * so that the audio buffer neither underruns nor grows. 1 for a NULL session.
 */
float framelock_tick_scale(const struct FramelockSession *session);

/**
 * Sleeps until the game has something to do: the missing input of a stall is in, a tick or an
 * input is due under library pacing, or the match starts or ends. FRAMELOCK_TIMEOUT if
 * `timeout_us` passes first. Other threads can use the session meanwhile. A browser cannot
 * sleep, so there any timeout but 0 is an error.
 */
FramelockResult framelock_wait_for_frame(struct FramelockSession *session, uint64_t timeout_us);

/**
 * Gets the statistics for the session as a whole, in any state. Pass `sizeof(FramelockStats)` as
 * `size`.
 */
FramelockResult framelock_get_stats(const struct FramelockSession *session,
                                    struct FramelockStats *stats,
                                    size_t size);

/**
 * Gets the statistics for one player, in any state. Pass `sizeof(FramelockPlayerStats)` as `size`.
 */
FramelockResult framelock_get_player_stats(const struct FramelockSession *session,
                                           uint32_t player,
                                           struct FramelockPlayerStats *stats,
                                           size_t size);

/**
 * Takes the oldest event, or returns FRAMELOCK_EMPTY. Pass `sizeof(FramelockEvent)` as `size`.
 * Polling is optional. Once 64 are queued, the oldest event whose information is also in the stats
 * is dropped; a desync, a finish, a departure and similar events are kept until the game reads
 * them.
 */
FramelockResult framelock_poll_event(struct FramelockSession *session,
                                     struct FramelockEvent *event,
                                     size_t size);

/**
 * Gets why the session is over, or returns FRAMELOCK_EMPTY while it is not. Pass
 * `sizeof(FramelockEnd)` as `size`.
 */
FramelockResult framelock_get_end(const struct FramelockSession *session,
                                  struct FramelockEnd *end,
                                  size_t size);

/**
 * On the host, before framelock_connect(): offers a seat to whoever calls framelock_join(). The
 * first match waits for every such seat, unless framelock_allow_empty_seats() is called. A hub may
 * offer every seat, and is then a dedicated server, which need not push or step.
 */
FramelockResult framelock_add_open_seat(struct FramelockSession *session, uint32_t player);

/**
 * On the host: lets the match start as soon as those who are here are ready, with the open seats
 * that nobody has taken left empty.
 */
FramelockResult framelock_allow_empty_seats(struct FramelockSession *session);

/**
 * Instead of adding players and connecting: connects to a host at "host:port" and asks for `seats`
 * of its open seats. framelock_local_player() says which, once connected. With too few free, or a
 * match under way whose host lacks `allow_late_join`, the session ends as refused. A late joiner
 * first catches up, as after framelock_rejoin().
 */
FramelockResult framelock_join(struct FramelockSession *session,
                               const char *address,
                               uint32_t seats);

/**
 * As framelock_join(), through the external transport.
 */
FramelockResult framelock_join_external(struct FramelockSession *session,
                                        uint64_t route,
                                        uint32_t seats);

/**
 * This machine's `index`th seat, lowest first, or FRAMELOCK_NOBODY. While a session has no seat,
 * a push for any player is harmless, so the plain loop can pass this on as it is.
 */
uint32_t framelock_local_player(const struct FramelockSession *session, uint32_t index);

/**
 * On the host: removes the peer that holds this seat, in the lobby or in a match. It cannot
 * rejoin, and with `ban_kicked` cannot connect again. If it is the only other peer in a match,
 * both sessions end as FRAMELOCK_END_KICKED, except with a hub or under the leader's quorum.
 */
FramelockResult framelock_kick(struct FramelockSession *session, uint32_t player);

/**
 * Instead of adding players and connecting: watches the matches of the peer at "host:port", from
 * frame 0 of the present one, or from a snapshot if both have `snapshots`. Step as a player would;
 * pushes are ignored. `key` in the config must be that of framelock_derive_spectator_key(), and
 * the peer must have `max_spectators` set. A hub's guest serves no spectators.
 */
FramelockResult framelock_spectate(struct FramelockSession *session, const char *address);

/**
 * As framelock_spectate(), through the external transport.
 */
FramelockResult framelock_spectate_external(struct FramelockSession *session, uint64_t route);

/**
 * Derives the key for spectators from the players' key; both are FRAMELOCK_KEY_SIZE bytes. It
 * cannot be used to join as a player, and the players' key cannot be worked out from it.
 */
FramelockResult framelock_derive_spectator_key(const uint8_t *key, uint8_t *spectator_key);

/**
 * Sends up to FRAMELOCK_MAX_MESSAGE_SIZE bytes to every other peer that is connected now, reliably
 * and in order, in the lobby or during play. It is tied to no frame, so it is for chat and menus
 * and never for the simulation. FRAMELOCK_FULL, with nothing sent, while a peer has 1 KB of ours
 * unread, or with a hub beyond 1 KB at once and 2 KB/s; FRAMELOCK_NOT_READY while nobody is
 * connected; FRAMELOCK_ENDED after the end.
 */
FramelockResult framelock_send_message(struct FramelockSession *session,
                                       const void *message,
                                       size_t size);

/**
 * Takes a message that has arrived, and names the peer that sent it; or returns FRAMELOCK_EMPTY. A
 * capacity of FRAMELOCK_MAX_MESSAGE_SIZE always suffices. The peer may be FRAMELOCK_HUB_PEER. A
 * spectator or a replay gets a match's messages if its source had `record_messages`.
 */
FramelockResult framelock_poll_message(struct FramelockSession *session,
                                       uint32_t *peer,
                                       void *message,
                                       size_t capacity,
                                       size_t *size);

/**
 * Gets the present or last match. FRAMELOCK_NOT_READY until the first has started.
 * Pass `sizeof(FramelockMatchInfo)` as `size`.
 */
FramelockResult framelock_get_match_info(const struct FramelockSession *session,
                                         struct FramelockMatchInfo *info,
                                         size_t size);

/**
 * Names the match's last frame. Every peer steps through it, and once all have, each gets
 * FRAMELOCK_EVENT_MATCH_FINISHED and is back in the lobby. Only then is there a result.
 *
 * When the simulation decides the end, every game names the frame just stepped. When one player
 * does, as by conceding, pass FRAMELOCK_COMING_FRAME and play on: all stop on the same frame. If
 * several frames are named the earliest applies, and a game that had stepped beyond it finds how
 * far in FramelockStats.excess_frames. The call does nothing for a spectator or a replay.
 */
FramelockResult framelock_finish_match(struct FramelockSession *session, uint32_t last_frame);

/**
 * Queues a local player's command of up to FRAMELOCK_MAX_COMMAND_SIZE bytes, stalled or not. Every
 * peer, this one too, gets it whole, once, in order and on the same frame, unless the match ends
 * first. FRAMELOCK_FULL, with nothing queued, while 64 commands or 16 KB are still on their way.
 * FRAMELOCK_NOT_READY outside a match, FRAMELOCK_ENDED after the end, and FRAMELOCK_IGNORED for a
 * spectator or a replay.
 */
FramelockResult framelock_send_command(struct FramelockSession *session,
                                       uint32_t player,
                                       const void *command,
                                       size_t size);

/**
 * Copies the `index`th command of the frame just stepped, and names the player who sent it. Count
 * up from 0 until FRAMELOCK_EMPTY; the order is the same on every peer.
 */
FramelockResult framelock_frame_command(const struct FramelockSession *session,
                                        uint32_t index,
                                        uint32_t *player,
                                        void *command,
                                        size_t capacity,
                                        size_t *size);

/**
 * Submits a checksum of the game's state after the frame just stepped, at most once per frame.
 * Peers that do so for the same frame are compared, as is a replay with its recording; the first
 * difference raises FRAMELOCK_EVENT_DESYNC. It is folded to 32 bits. It is an error before the
 * first frame.
 */
FramelockResult framelock_set_checksum(struct FramelockSession *session, uint64_t checksum);

/**
 * On the host, while no match is running: gives the save, level or rules that the next match
 * starts from, up to FRAMELOCK_MAX_MATCH_DATA_SIZE bytes. It is copied, and is reused for
 * rematches until it is replaced; a size of 0 removes it. The start waits until every player has
 * it.
 */
FramelockResult framelock_set_match_data(struct FramelockSession *session,
                                         const void *data,
                                         size_t size);

/**
 * Copies the match's data, which is complete before frame 0 for players, spectators and replays.
 * FRAMELOCK_NOT_READY while it is still being transferred, and FRAMELOCK_EMPTY if there is none.
 * If `capacity` is too small, FRAMELOCK_ERROR_BUFFER, with `size` set to what is needed.
 */
FramelockResult framelock_get_match_data(const struct FramelockSession *session,
                                         void *data,
                                         size_t capacity,
                                         size_t *size);

/**
 * While no match is running: gives up to FRAMELOCK_MAX_PLAYER_DATA_SIZE bytes, such as a name, a
 * character or a deck, for this machine's `index`th seat. `index` is as in
 * framelock_local_player(), so the data can be set before joining. Data that was set by the time
 * this peer became ready is guaranteed to be in the match.
 */
FramelockResult framelock_set_local_player_data(struct FramelockSession *session,
                                                uint32_t index,
                                                const void *data,
                                                size_t size);

/**
 * As framelock_get_match_data(), for any seat's own data.
 */
FramelockResult framelock_get_player_data(const struct FramelockSession *session,
                                          uint32_t player,
                                          void *data,
                                          size_t capacity,
                                          size_t *size);

/**
 * Asks for this delay, 0 to 60 frames, at any time. In fixed mode and offline it replaces this
 * peer's `delay_frames`, and the largest request of any peer applies. Otherwise it sets both
 * bounds to it. A request above another peer's maximum is refused, and raises
 * FRAMELOCK_EVENT_DELAY_REFUSED. With a hub each peer has its own delay, so this call, the bounds
 * and a hold affect no other peer.
 */
FramelockResult framelock_set_delay(struct FramelockSession *session, uint32_t frames);

/**
 * Changes this peer's bounds, at any time. The smallest maximum of any peer applies. In the
 * automatic modes, so does the largest minimum that does not exceed it. A peer whose minimum is
 * above that gets FRAMELOCK_EVENT_DELAY_REFUSED.
 */
FramelockResult framelock_set_delay_bounds(struct FramelockSession *session,
                                           uint32_t min_frames,
                                           uint32_t max_frames);

/**
 * Freezes the delay, for example during a round, or releases it. While any peer holds it, every
 * change waits, even one that would end stalls. The exception is a new maximum below the current
 * delay, which takes effect.
 */
FramelockResult framelock_hold_delay(struct FramelockSession *session, bool hold);

/**
 * Marks the bits of an input that belong to sticks and triggers, with a mask of `input_size`
 * bytes. The delay can only come down by dropping a sample that equals the one before it, and
 * these bits are then not compared. Until a mask is given, the session treats bits that change on
 * nearly every sample as analog. A mask of zeros means that no bit is analog.
 */
FramelockResult framelock_set_analog_mask(struct FramelockSession *session,
                                          const void *mask,
                                          size_t size);

/**
 * Marks the bits of an input that are latched, with a mask of `input_size` bytes; none is by
 * default. If one is pressed in a push that returns FRAMELOCK_IGNORED, during a stall or between
 * samples, the next stored input shows that press, once.
 */
FramelockResult framelock_set_latch_mask(struct FramelockSession *session,
                                         const void *mask,
                                         size_t size);

/**
 * On the host, instead of framelock_connect(): opens a room on the nearest server of
 * `server_address`. Only those who have its code or an invite can then take the open seats, unless
 * it has `discoverable` or `list_room`. Like every call that uses a room, it fails if a server
 * that is not on loopback is given without its key.
 */
FramelockResult framelock_open_room(struct FramelockSession *session);

/**
 * Copies the room code to share, such as "K7QM-2XPD". `size` counts its NUL, and a capacity of
 * FRAMELOCK_CODE_SIZE always suffices. FRAMELOCK_NOT_READY until the server has answered; if none
 * does, the session ends with the reason. With the server as the hub, or after quick play, every
 * player can ask.
 */
FramelockResult framelock_get_room_code(const struct FramelockSession *session,
                                        char *code,
                                        size_t capacity,
                                        size_t *size);

/**
 * As framelock_get_room_code(), for a code that lets its holder watch and never play.
 */
FramelockResult framelock_get_spectator_code(const struct FramelockSession *session,
                                             char *code,
                                             size_t capacity,
                                             size_t *size);

/**
 * As framelock_join(), by a room's code, however the player has typed it.
 */
FramelockResult framelock_join_room(struct FramelockSession *session,
                                    const char *code,
                                    uint32_t seats);

/**
 * Instead of adding players and connecting: takes `seats` in the best listed room that has this
 * session's settings, or else opens and lists one, as FRAMELOCK_EVENT_ROOM_OPENED then says. Match
 * data that was given before is used only in that case. It needs a `game_id`.
 */
FramelockResult framelock_quick_play(struct FramelockSession *session, uint32_t seats);

/**
 * As framelock_spectate(), by either of a room's codes. It watches through the relay, so neither
 * side learns the other's address.
 */
FramelockResult framelock_spectate_room(struct FramelockSession *session, const char *code);

/**
 * On the host, instead of framelock_connect(): opens the game to those who have its invite. It
 * needs no server, though a STUN server lets it connect through more NATs.
 */
FramelockResult framelock_open_invites(struct FramelockSession *session);

/**
 * Copies the invite: one line of text to send to another player. On the host it lets its holder
 * join. On a session that has joined by an invite, it is the reply that the host gives to
 * framelock_accept_reply(). `size` counts its NUL, and a capacity of FRAMELOCK_INVITE_SIZE always
 * suffices. FRAMELOCK_NOT_READY for up to 2 s, while addresses are gathered. The host's invite
 * shows its addresses, unless it has a room and `share_addresses` is off.
 */
FramelockResult framelock_get_invite(const struct FramelockSession *session,
                                     char *invite,
                                     size_t capacity,
                                     size_t *size);

/**
 * As framelock_get_invite() on the host, for an invite that lets its holder watch and never play.
 * If the host has a room, it shows no address, and its holder needs `server_address`.
 */
FramelockResult framelock_get_spectator_invite(const struct FramelockSession *session,
                                               char *invite,
                                               size_t capacity,
                                               size_t *size);

/**
 * As framelock_join(), by any text that has an invite in it. It goes through the host's room if
 * the invite shows no address, or if this session has a `server_address` and `share_addresses` is
 * off. Otherwise the host learns this session's address.
 */
FramelockResult framelock_join_invite(struct FramelockSession *session,
                                      const char *invite,
                                      uint32_t seats);

/**
 * As framelock_spectate(), by either of a host's invites.
 */
FramelockResult framelock_spectate_invite(struct FramelockSession *session, const char *invite);

/**
 * On the host: punches a hole in the local NAT for the guest that sent this reply. A host behind a
 * NAT must call it for every guest that joins by invite from another network.
 */
FramelockResult framelock_accept_reply(struct FramelockSession *session, const char *reply);

/**
 * On the host: one line of UTF-8, shorter than FRAMELOCK_DESCRIPTION_SIZE bytes, that searches show.
 */
FramelockResult framelock_set_description(struct FramelockSession *session,
                                          const char *description);

/**
 * Before connecting: asks what game there is at a room's code or at "host:port", with "*" what rooms
 * of this game id the servers list, or with NULL what games there are on the LAN. It replaces any
 * earlier search. framelock_get_listing() has the results, and the session can then join one.
 */
FramelockResult framelock_search(struct FramelockSession *session,
                                 const char *place);

/**
 * Gets the `index`th game that the latest search has found. FRAMELOCK_NOT_READY while it may yet
 * find that many, and FRAMELOCK_EMPTY once it is over. Listed rooms are fetched in pages, as far as
 * they are asked for, and those with a free seat come first from each server. Pass `sizeof(FramelockListing)` as `size`.
 */
FramelockResult framelock_get_listing(const struct FramelockSession *session,
                                      uint32_t index,
                                      struct FramelockListing *listing,
                                      size_t size);

/**
 * Seats a player on another machine, reached through the external transport, before
 * framelock_connect(). `route` is your own id for that machine, such as a Steam id.
 */
FramelockResult framelock_add_external_player(struct FramelockSession *session,
                                              uint32_t player,
                                              uint64_t route);

/**
 * Submits a datagram that has just come from `route`. A bad one is counted and dropped, and is no
 * error.
 */
FramelockResult framelock_deliver_datagram(struct FramelockSession *session,
                                           uint64_t route,
                                           const void *datagram,
                                           size_t size);

/**
 * As framelock_deliver_datagram(), for a datagram that reached this machine `age_us` ago. Use it
 * if your transport knows that: the time that a datagram spent queued then does not count as lag.
 */
FramelockResult framelock_deliver_aged_datagram(struct FramelockSession *session,
                                                uint64_t route,
                                                const void *datagram,
                                                size_t size,
                                                uint64_t age_us);

/**
 * Runs the timers that are due and takes the next datagram, for you to send to `*route`,
 * unreliably and at once. Repeat until FRAMELOCK_EMPTY. A capacity of
 * FRAMELOCK_MAX_DATAGRAM_SIZE always suffices.
 */
FramelockResult framelock_take_datagram(struct FramelockSession *session,
                                        uint64_t *route,
                                        void *datagram,
                                        size_t capacity,
                                        size_t *size);

/**
 * Microseconds until datagrams should be taken again, if no other call comes first. At most a
 * second; UINT64_MAX for a NULL session.
 */
uint64_t framelock_time_until_send_us(const struct FramelockSession *session);

/**
 * For the thread that pumps the transport: sleeps until there is a datagram to take.
 * FRAMELOCK_TIMEOUT if `timeout_us` passes first. Other threads can use the session meanwhile.
 * A browser cannot sleep, so there any timeout but 0 is an error.
 */
FramelockResult framelock_wait_for_datagram(struct FramelockSession *session, uint64_t timeout_us);

/**
 * Reports that the transport has lost `route` for good, which saves waiting for the timeout.
 * The frames that are complete can still be stepped first. An unknown route is ignored.
 */
FramelockResult framelock_close_route(struct FramelockSession *session, uint64_t route);

/**
 * Sets a local player's held input until the next call, for framelock_push_held_input():
 * `input_size` bytes, which are zeros at first. It does nothing for FRAMELOCK_NOBODY, or while
 * this machine has no seat.
 */
FramelockResult framelock_set_held_input(struct FramelockSession *session,
                                         uint32_t player,
                                         const void *input,
                                         size_t size);

/**
 * Sets these bits in a local player's next stored input, so that a press between two ticks or
 * during a stall is not lost. `bits` has `input_size` bytes. Taps before a match are dropped. It
 * does nothing for FRAMELOCK_NOBODY, or while this machine has no seat.
 */
FramelockResult framelock_tap_input(struct FramelockSession *session,
                                    uint32_t player,
                                    const void *bits,
                                    size_t size);

/**
 * Instead of framelock_push_local_input(), and with its results: pushes the held input of every
 * local player. It works for any number of local seats, including none.
 */
FramelockResult framelock_push_held_input(struct FramelockSession *session);

/**
 * With `prediction_frames` in the config: call it once a tick, after push and poll. On
 * FRAMELOCK_OK, roll back to the state before `first_changed` and run the frames from there to
 * `frame`. Then call framelock_step_frame() until it gives no frame: those are the confirmed
 * frames, to which checksums and the finish refer. Pass `sizeof(FramelockPrediction)` as `size`.
 *
 * FRAMELOCK_HALTED is handled the same way, but has no new frame, as at a pause, a finish or the
 * end. Frames that were shown beyond `frame` must be discarded. FRAMELOCK_STALLED while the
 * prediction window is full; FRAMELOCK_NOT_READY and FRAMELOCK_ENDED as for a step. A snapshot to
 * load comes after this call, instead of after a step. Spectators and replays can run the same
 * loop.
 */
FramelockResult framelock_predict_frame(struct FramelockSession *session,
                                        struct FramelockPrediction *prediction,
                                        size_t size);

/**
 * As framelock_frame_input(), for any frame of the last prediction: from the first frame that was
 * not yet stepped then, to the new frame. If the input has not arrived, it repeats that player's
 * last input.
 */
FramelockResult framelock_predicted_input(const struct FramelockSession *session,
                                          uint32_t frame,
                                          uint32_t player,
                                          void *input,
                                          size_t capacity,
                                          size_t *size);

/**
 * How old a player's input on a frame is. `age` gets 0 if the input is real, or else how many frames
 * before this one the last real input was. FRAMELOCK_EMPTY, with 0, if the seat is empty. The frame is
 * one that framelock_predicted_input() takes, or without prediction the one just stepped.
 *
 * A game can let a predicted stick decay by it. Once it has asked, the frame counts as changed
 * whenever its age does, even if the prediction was right.
 *
 * A hub's stand-in for late input is not real either. Its age on a stepped frame is the same on every
 * peer, so the simulation may act on it.
 */
FramelockResult framelock_input_age(struct FramelockSession *session,
                                    uint32_t frame,
                                    uint32_t player,
                                    uint32_t *age);

/**
 * As framelock_frame_command(), for a predicted frame, until a later one is stepped. It gives the
 * commands that had come by the last prediction.
 */
FramelockResult framelock_predicted_command(const struct FramelockSession *session,
                                            uint32_t frame,
                                            uint32_t index,
                                            uint32_t *player,
                                            void *command,
                                            size_t capacity,
                                            size_t *size);

/**
 * Submits a checksum of the state after a predicted frame that the game has just run. With
 * `check_prediction`, the first that differs from the frame's first run raises
 * FRAMELOCK_EVENT_REDO_DIFFERS. Without `check_prediction`, it is ignored.
 */
FramelockResult framelock_set_predicted_checksum(struct FramelockSession *session,
                                                 uint32_t frame,
                                                 uint64_t checksum);

/**
 * Sets how many frames may be predicted ahead of the confirmed ones, up to the config's
 * `prediction_frames`. At 0 the same loop shows only confirmed frames.
 */
FramelockResult framelock_set_prediction_frames(struct FramelockSession *session, uint32_t frames);

/**
 * Copies the rejoin ticket, which a new session needs to take over this one's seats, for the game
 * to save. FRAMELOCK_NOT_READY until this peer plays in a match whose host has `allow_rejoin`.
 * FRAMELOCK_EVENT_NEW_TICKET announces each new one. Fetching it invalidates the ticket that this
 * session rejoined with. A capacity of FRAMELOCK_MAX_TICKET_SIZE always suffices.
 */
FramelockResult framelock_get_ticket(struct FramelockSession *session,
                                     void *ticket,
                                     size_t capacity,
                                     size_t *size);

/**
 * Instead of joining, on a new session: rejoins the match of a ticket, from any address. The
 * session first steps through what it has missed, and ignores pushes until it has caught up. Take
 * extra steps while framelock_is_behind(). While the session that fetched the ticket is still
 * connected, this one is refused with FRAMELOCK_DENIAL_TICKET_IN_USE.
 */
FramelockResult framelock_rejoin(struct FramelockSession *session, const void *ticket, size_t size);

/**
 * As framelock_rejoin(), through the external transport. `route` leads to any peer that is still
 * in the match.
 */
FramelockResult framelock_rejoin_external(struct FramelockSession *session,
                                          uint64_t route,
                                          const void *ticket,
                                          size_t size);

/**
 * Records one match to the file at `path`. What the path holds is replaced only once that match
 * has a frame, or, in a session that plays a replay, when the recording stops. The folder must be
 * writable. Call it before the match's first frame is stepped; between matches it covers the next.
 * `metadata` is up to FRAMELOCK_MAX_METADATA_SIZE bytes of your own, such as the stage. A thread
 * writes the agreed frames four times a second, so no tick waits for the disk.
 * FRAMELOCK_EVENT_RECORDING_STOPPED reports the end of the recording, or a full disk, after which
 * the match continues.
 */
FramelockResult framelock_record_to_file(struct FramelockSession *session,
                                         const char *path,
                                         const void *metadata,
                                         size_t metadata_size);

/**
 * As framelock_record_to_file(), but records to memory, which is reserved now, for
 * framelock_get_recording(). The recording stops rather than grow beyond `capacity` bytes, not
 * counting the match's data or a snapshot that it starts from. An hour of two pads takes under 300
 * KB, and each checksum up to 6 bytes more. Key frames are kept only while they leave half of
 * `capacity` free.
 */
FramelockResult framelock_record_to_memory(struct FramelockSession *session,
                                           size_t capacity,
                                           const void *metadata,
                                           size_t metadata_size);

/**
 * Stops the recording, if the match's end has not, and waits until its file is complete. On UDP,
 * just after finishing a match or leaving, it first waits up to a second for the others to
 * confirm. FRAMELOCK_ERROR_SYSTEM if the file could not be written, or the recording ran out of
 * room and lost frames. With no recording it does nothing.
 */
FramelockResult framelock_stop_recording(struct FramelockSession *session);

/**
 * Copies the recording made by framelock_record_to_memory(), as the bytes of a whole file. It is
 * kept until the next recording in memory has a frame. One that is still open comes out as cut
 * short.
 */
FramelockResult framelock_get_recording(const struct FramelockSession *session,
                                        void *recording,
                                        size_t capacity,
                                        size_t *size);

/**
 * Creates a session that plays the replay at `path` through framelock_step_frame(), with no
 * players to add, no input to push and no socket. `config` may be NULL; only its pacing, clock,
 * snapshots, key_frame_interval and prediction_frames are used,
 * and its game_id and input_size, unless empty or 0,
 * must be the replay's. The whole file is checked first: one cut short by a crash plays as far as
 * it goes, and one that is damaged, too large, newer or foreign is FRAMELOCK_ERROR_REPLAY. So is
 * one that begins at a snapshot, unless `snapshots` is set, and one of more than 16 seats, unless
 * `topology` is FRAMELOCK_TOPOLOGY_HUB. On failure `*session` is NULL.
 */
FramelockResult framelock_open_replay(const struct FramelockConfig *config,
                                      const char *path,
                                      struct FramelockSession **session);

/**
 * As framelock_open_replay(), from the bytes of a file, which are copied.
 */
FramelockResult framelock_open_replay_memory(const struct FramelockConfig *config,
                                             const void *replay,
                                             size_t size,
                                             struct FramelockSession **session);

/**
 * In a replay, even one that has ended: seeks backward or forward to `frame`. Step until it is
 * reached, loading any state that framelock_get_snapshot() gives. The steps begin at the latest
 * key frame up to `frame`, or where the session is if that is nearer. With neither, or without
 * `snapshots` in the config, they begin at frame 0, after another FRAMELOCK_EVENT_MATCH_STARTED.
 */
FramelockResult framelock_seek(struct FramelockSession *session, uint32_t frame);

/**
 * Describes the replay that the session plays; FRAMELOCK_ERROR_STATE if it plays none.
 * Pass `sizeof(FramelockReplayInfo)` as `size`.
 */
FramelockResult framelock_get_replay_info(const struct FramelockSession *session,
                                          struct FramelockReplayInfo *info,
                                          size_t size);

/**
 * Copies the metadata that the replay was recorded with.
 */
FramelockResult framelock_get_replay_metadata(const struct FramelockSession *session,
                                              void *metadata,
                                              size_t capacity,
                                              size_t *size);

/**
 * Whether to call framelock_give_snapshot() now. With `snapshots` in the config, ask after every
 * call of framelock_step_frame() and the update that follows it, even if the step yielded no frame.
 */
bool framelock_wants_snapshot(struct FramelockSession *session);

/**
 * Gives the game's whole state after the frame that was last stepped, from 1 to
 * FRAMELOCK_MAX_MATCH_DATA_SIZE bytes. It is copied. FRAMELOCK_ERROR_STATE unless one is wanted.
 */
FramelockResult framelock_give_snapshot(struct FramelockSession *session,
                                        const void *state,
                                        size_t size);

/**
 * With `snapshots` in the config, call it after every step that yields a frame. FRAMELOCK_OK if a
 * snapshot was copied to `state`: load it, then simulate that frame on top of it. Otherwise
 * FRAMELOCK_EMPTY. If `capacity` is too small, FRAMELOCK_ERROR_BUFFER, with `size` set to what is
 * needed; call again. The next step fails until a state that is due has been fetched. With
 * prediction, call it after each prediction instead.
 *
 * A joiner or a spectator that comes into a paused match gets no frame until it resumes. If it also
 * calls this after FRAMELOCK_NOT_READY, it gets its state during the pause, and not again.
 */
FramelockResult framelock_get_snapshot(struct FramelockSession *session,
                                       void *state,
                                       size_t capacity,
                                       size_t *size);

/**
 * Pauses the match after the input delay, on the same frame for all, or resumes it, whoever paused
 * it. While it is paused, steps return FRAMELOCK_NOT_READY and pushes are ignored. It is an error
 * unless the host has `allow_pause`. FRAMELOCK_NOT_READY outside a match, FRAMELOCK_ENDED after
 * the end, and FRAMELOCK_IGNORED for a spectator or a replay.
 */
FramelockResult framelock_set_paused(struct FramelockSession *session, bool paused);

/**
 * Sets the speed after the input delay, on the same frame for all: 25 to 400 percent of the tick
 * rate, until the match ends. Under game pacing, the game has to follow `speed_percent` in the
 * stats. It is an error unless the host has `allow_speed`. Its results are those of
 * framelock_set_paused().
 */
FramelockResult framelock_set_speed(struct FramelockSession *session, uint32_t percent);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* FRAMELOCK_H */
