// A running match: input, commands, pause, speed and delay.
#include "FramelockSubsystem.h"

#include "FramelockConversions.h"
#include "FramelockLoop.h"

bool UFramelockSubsystem::SetLocalInput(int32 Player, const TArray<uint8>& Input)
{
	return TakesInputFor(Player)
		&& Succeeded(Session.set_held_input(static_cast<uint32>(Player), Input.GetData(), FramelockConversions::SizeOf(Input)));
}

bool UFramelockSubsystem::TapLocalInput(int32 Player, const TArray<uint8>& Bits)
{
	return TakesInputFor(Player)
		&& Succeeded(Session.tap_input(static_cast<uint32>(Player), Bits.GetData(), FramelockConversions::SizeOf(Bits)));
}

bool UFramelockSubsystem::GetFrameInput(int32 Player, TArray<uint8>& Input) const
{
	Input.Init(0, Loop ? Loop->GetInputSize() : 0);
	return Session && Loop->ReadInput(static_cast<uint32>(Player), Input);
}

int32 UFramelockSubsystem::GetInputAge(int32 Player) const
{
	return Session ? static_cast<int32>(Loop->ReadInputAge(static_cast<uint32>(Player))) : 0;
}

bool UFramelockSubsystem::SendCommand(int32 Player, const TArray<uint8>& Command)
{
	return HasSession()
		&& Queued(Session.send_command(static_cast<uint32>(Player), Command.GetData(), FramelockConversions::SizeOf(Command)));
}

TArray<FFramelockCommand> UFramelockSubsystem::GetFrameCommands() const
{
	TArray<FFramelockCommand> Commands;
	while (const auto Found = Session ? Loop->ReadCommand(static_cast<uint32>(Commands.Num())) : std::nullopt)
	{
		FFramelockCommand Command;
		Command.Player = static_cast<int32>(Found->player);
		Command.Bytes = FramelockConversions::ToArray(Found->bytes);
		Commands.Add(MoveTemp(Command));
	}
	return Commands;
}

bool UFramelockSubsystem::SetChecksum(int64 Checksum)
{
	return HasSession() && Succeeded(Loop->SetChecksum(static_cast<uint64>(Checksum)));
}

bool UFramelockSubsystem::FinishMatch(int32 LastFrame)
{
	if (bActive && Loop->IsPredicting())
	{
		return Fail(TEXT("a predicted frame may be taken back; call FinishMatch from OnFrame"));
	}
	return HasSession() && Succeeded(Session.finish_match(static_cast<uint32>(LastFrame)));
}

bool UFramelockSubsystem::FinishMatchOnComingFrame()
{
	return FinishMatch(static_cast<int32>(FRAMELOCK_COMING_FRAME));
}

bool UFramelockSubsystem::GiveSnapshot(const TArray<uint8>& State)
{
	return HasSession() && Succeeded(Session.give_snapshot(State.GetData(), FramelockConversions::SizeOf(State)));
}

bool UFramelockSubsystem::SetMatchPaused(bool bPaused)
{
	return HasSession() && Queued(Session.set_paused(bPaused));
}

bool UFramelockSubsystem::SetMatchSpeed(int32 Percent)
{
	return HasSession() && Queued(Session.set_speed(static_cast<uint32>(Percent)));
}

bool UFramelockSubsystem::SetPredictionFrames(int32 Frames)
{
	return HasSession() && Succeeded(Session.set_prediction_frames(static_cast<uint32>(Frames)));
}

bool UFramelockSubsystem::SetDelay(int32 Frames)
{
	return HasSession() && Succeeded(Session.set_delay(static_cast<uint32>(Frames)));
}

bool UFramelockSubsystem::SetDelayBounds(int32 MinFrames, int32 MaxFrames)
{
	return HasSession() && Succeeded(Session.set_delay_bounds(static_cast<uint32>(MinFrames), static_cast<uint32>(MaxFrames)));
}

bool UFramelockSubsystem::HoldDelay(bool bHold)
{
	return HasSession() && Succeeded(Session.hold_delay(bHold));
}

bool UFramelockSubsystem::SetAnalogMask(const TArray<uint8>& Mask)
{
	return HasSession() && Succeeded(Session.set_analog_mask(Mask.GetData(), FramelockConversions::SizeOf(Mask)));
}

bool UFramelockSubsystem::SetLatchMask(const TArray<uint8>& Mask)
{
	return HasSession() && Succeeded(Session.set_latch_mask(Mask.GetData(), FramelockConversions::SizeOf(Mask)));
}
