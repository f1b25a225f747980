#include "FramelockConfig.h"

#include "CoreGlobals.h"
#include "Misc/App.h"
#include "Misc/ConfigCacheIni.h"

/** So that two games, or two releases of one, refuse each other without being told to. */
static FString DefaultGameId()
{
	FString Version;
	GConfig->GetString(TEXT("/Script/EngineSettings.GeneralProjectSettings"), TEXT("ProjectVersion"), Version, GGameIni);
	return FString::Printf(TEXT("%s %s"), FApp::GetProjectName(), *Version);
}

// A negative count turns into a huge one, which the library refuses.
FFramelockConfig::FFramelockConfig(const FFramelockSettings& Settings, int32 Port)
	: BindAddress(TCHAR_TO_UTF8(*FString::Printf(TEXT("%s:%d"), *Settings.BindHost, Port)))
	, GameId(TCHAR_TO_UTF8(*(Settings.GameId.IsEmpty() ? DefaultGameId() : Settings.GameId)))
	, ServerAddress(TCHAR_TO_UTF8(*Settings.ServerAddress))
	, RelayAddress(TCHAR_TO_UTF8(*Settings.RelayAddress))
{
	Config.bind_address = BindAddress.c_str();
	Config.game_id = GameId.c_str();
	Config.server_address = ServerAddress.empty() ? nullptr : ServerAddress.c_str();
	Config.relay_address = RelayAddress.empty() ? nullptr : RelayAddress.c_str();
	for (int32 Index = 0; Index < Settings.Key.Num() && Index < FRAMELOCK_KEY_SIZE; Index++)
	{
		Config.key[Index] = Settings.Key[Index];
	}
	Config.player_count = static_cast<uint32>(Settings.PlayerCount);
	Config.user_id = static_cast<uint64>(Settings.UserId);
	Config.input_size = static_cast<uint32>(Settings.InputSize);
	Config.tick_rate_numerator = static_cast<uint32>(Settings.TickRate);
	Config.delay_mode = static_cast<uint32>(Settings.DelayMode);
	Config.delay_frames = static_cast<uint32>(Settings.DelayFrames);
	Config.min_delay_frames = static_cast<uint32>(Settings.MinDelayFrames);
	Config.max_delay_frames = static_cast<uint32>(Settings.MaxDelayFrames);
	Config.frozen_price_ms = Settings.FrozenPriceMs;
	Config.pacing = static_cast<uint32>(Settings.Pacing);
	Config.auto_ready = Settings.bAutoReady ? 1 : 0;
	Config.connect_timeout_ms = static_cast<uint32>(Settings.ConnectTimeoutMs);
	Config.disconnect_timeout_ms = static_cast<uint32>(Settings.DisconnectTimeoutMs);
	Config.stall_timeout_ms = static_cast<uint32>(Settings.StallTimeoutMs);
	Config.share_addresses = Settings.bShareAddresses ? 1 : 0;
	Config.max_spectators = static_cast<uint32>(Settings.MaxSpectators);
	Config.spectator_delay_ms = static_cast<uint32>(Settings.SpectatorDelayMs);
	Config.history_size = static_cast<uint32>(Settings.HistorySize);
	Config.fake_lag_ms = static_cast<uint32>(Settings.FakeLagMs);
	Config.fake_jitter_ms = static_cast<uint32>(Settings.FakeJitterMs);
	Config.fake_loss_percent = Settings.FakeLossPercent;
	Config.follow_host = Settings.bFollowHost ? 1 : 0;
	Config.discoverable = Settings.bDiscoverable ? 1 : 0;
	Config.lan_port = static_cast<uint32>(Settings.LanPort);
	Config.max_data_size = static_cast<uint32>(Settings.MaxDataSize);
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
}
