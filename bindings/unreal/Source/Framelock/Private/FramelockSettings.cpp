// From src/api/settings, by `cargo xtask header`. Do not edit.
#include "FramelockSettings.h"

#include "FramelockConfig.h"

// A negative count turns into a huge one, which the library refuses.
void FFramelockConfig::CopyFrom(const FFramelockSettings& Settings)
{
	Config.player_count = static_cast<uint32>(Settings.PlayerCount);
	Config.input_size = static_cast<uint32>(Settings.InputSize);
	Config.delay_mode = static_cast<uint32>(Settings.DelayMode);
	Config.delay_frames = static_cast<uint32>(Settings.DelayFrames);
	Config.min_delay_frames = static_cast<uint32>(Settings.MinDelayFrames);
	Config.max_delay_frames = static_cast<uint32>(Settings.MaxDelayFrames);
	Config.pacing = static_cast<uint32>(Settings.Pacing);
	Config.auto_ready = Settings.bAutoReady ? 1 : 0;
	Config.connect_timeout_ms = static_cast<uint32>(Settings.ConnectTimeoutMs);
	Config.listen_timeout_ms = static_cast<uint32>(Settings.ListenTimeoutMs);
	Config.ready_timeout_ms = static_cast<uint32>(Settings.ReadyTimeoutMs);
	Config.stall_timeout_ms = static_cast<uint32>(Settings.StallTimeoutMs);
	Config.interrupt_timeout_ms = static_cast<uint32>(Settings.InterruptTimeoutMs);
	Config.disconnect_timeout_ms = static_cast<uint32>(Settings.DisconnectTimeoutMs);
	Config.fake_lag_ms = static_cast<uint32>(Settings.FakeLagMs);
	Config.fake_jitter_ms = static_cast<uint32>(Settings.FakeJitterMs);
	Config.fake_loss_percent = Settings.FakeLossPercent;
	Config.frozen_price_ms = Settings.FrozenPriceMs;
	Config.user_id = static_cast<uint64>(Settings.UserId);
	Config.share_addresses = Settings.bShareAddresses ? 1 : 0;
	Config.max_spectators = static_cast<uint32>(Settings.MaxSpectators);
	Config.spectator_delay_ms = static_cast<uint32>(Settings.SpectatorDelayMs);
	Config.history_size = static_cast<uint32>(Settings.HistorySize);
	Config.max_data_size = static_cast<uint32>(Settings.MaxDataSize);
	Config.server_address = KeepOrNull(Settings.ServerAddress);
	Config.relay_address = KeepOrNull(Settings.RelayAddress);
	Config.follow_host = Settings.bFollowHost ? 1 : 0;
	Config.discoverable = Settings.bDiscoverable ? 1 : 0;
	Config.lan_port = static_cast<uint32>(Settings.LanPort);
	Config.allow_rejoin = Settings.bAllowRejoin ? 1 : 0;
	Config.wait_for_rejoin = Settings.bWaitForRejoin ? 1 : 0;
	Config.allow_late_join = Settings.bAllowLateJoin ? 1 : 0;
	Config.host_migration = Settings.bHostMigration ? 1 : 0;
	Config.quorum = static_cast<uint32>(Settings.Quorum);
	Config.allow_pause = Settings.bAllowPause ? 1 : 0;
	Config.allow_speed = Settings.bAllowSpeed ? 1 : 0;
	Config.repair_desyncs = Settings.bRepairDesyncs ? 1 : 0;
	Config.ban_kicked = Settings.bBanKicked ? 1 : 0;
	Config.snapshots = Settings.bSnapshots ? 1 : 0;
	Config.key_frame_interval = static_cast<uint32>(Settings.KeyFrameInterval);
	Config.prediction_frames = static_cast<uint32>(Settings.PredictionFrames);
	Config.check_prediction = Settings.bCheckPrediction ? 1 : 0;
	Config.seat_reservation_ms = static_cast<uint32>(Settings.SeatReservationMs);
	Config.join_timeout_ms = static_cast<uint32>(Settings.JoinTimeoutMs);
	Config.topology = static_cast<uint32>(Settings.Topology);
	Config.hub_wait_ms = static_cast<uint32>(Settings.HubWaitMs);
	Config.record_messages = Settings.bRecordMessages ? 1 : 0;
	Config.hub_finish_percent = static_cast<uint32>(Settings.HubFinishPercent);
	Config.login_token = KeepOrNull(Settings.LoginToken);
	Config.list_room = Settings.bListRoom ? 1 : 0;
	Config.use_gateway = Settings.bUseGateway ? 1 : 0;
}
