#include "FramelockLoop.h"

#include "FramelockConversions.h"

FFramelockLoop::FFramelockLoop(UFramelockSubsystem& InNet, const FramelockConfig& Config, EFramelockRole Role)
	: Net(InNet)
	, Session(InNet.GetSession())
	, Pacer(Session, Config, Role)
	, Events(InNet)
	, InputSize(static_cast<int32>(Config.input_size))
	, bPredicts(Config.prediction_frames > 0)
	, bSnapshots(Config.snapshots != 0)
	, bListensOnLan(Config.discoverable != 0 && Config.lan_port != 0)
{
}

bool FFramelockLoop::Advance()
{
	Pacer.BeginEngineFrame();
	ETick Outcome = ETick::NewFrame;
	bInTick = true;
	while (Outcome == ETick::NewFrame && !PendingSeek)
	{
		Outcome = RunTick();
	}
	bInTick = false;
	const std::optional<uint32> Sought = std::exchange(PendingSeek, std::nullopt);
	return (Sought && Seek(*Sought)) || Outcome != ETick::Over;
}

bool FFramelockLoop::Seek(uint32 Frame)
{
	if (bInTick)
	{
		PendingSeek = Frame;
		return true;
	}
	return Net.Succeeded(Session.seek(Frame));
}

bool FFramelockLoop::ReadInput(uint32 Player, TArray<uint8>& Input) const
{
	const size_t Size = FramelockConversions::SizeOf(Input);
	const framelock::Result Read = PredictedFrame ? Session.predicted_input(*PredictedFrame, Player, Input.GetData(), Size)
												: Session.frame_input(Player, Input.GetData(), Size);
	return Read == framelock::Result::Ok;
}

uint32 FFramelockLoop::ReadInputAge(uint32 Player) const
{
	uint32 Age = 0;
	Session.input_age(PredictedFrame.value_or(NextConfirmedFrame - 1), Player, Age);
	return Age;
}

std::optional<framelock::Command> FFramelockLoop::ReadCommand(uint32 Index) const
{
	return PredictedFrame ? Session.predicted_command(*PredictedFrame, Index) : Session.frame_command(Index);
}

framelock::Result FFramelockLoop::SetChecksum(uint64 Checksum)
{
	return PredictedFrame ? Session.set_predicted_checksum(*PredictedFrame, Checksum) : Session.set_checksum(Checksum);
}

/** When no tick is due, it still polls and raises events. */
FFramelockLoop::ETick FFramelockLoop::RunTick()
{
	const bool bDue = Pacer.TakeTick();
	if (Pacer.WantsInput(bDue))
	{
		Net.OnInputWanted.Broadcast();
		Session.push_held_input();
	}
	Session.poll_remote_input();
	ETick Outcome = ETick::NoFrame;
	if (bDue)
	{
		Outcome = bPredicts ? PredictAndStep() : Step();
	}
	Events.RaiseAll();
	if (bSnapshots && bDue && Outcome == ETick::NoFrame)
	{
		LoadDuringPause();
	}
	return Outcome;
}

/** A joiner or a spectator gets its state during a pause, before its first frame. */
void FFramelockLoop::LoadDuringPause()
{
	const auto State = Session.snapshot();
	const auto Match = Session.match_info();
	if (State && Match)
	{
		NextConfirmedFrame = Match->frames;
		Net.OnLoadSnapshot.Broadcast(FramelockConversions::ToArray(*State));
		if (bPredicts)
		{
			Net.OnRewind.Broadcast();
		}
	}
}

FFramelockLoop::ETick FFramelockLoop::Step()
{
	uint32 Frame = 0;
	const ETick Outcome = Judge(Session.step_frame(&Frame));
	if (Outcome == ETick::NewFrame)
	{
		OpenFrame(Frame);
		RunConfirmedFrame(Frame);
	}
	OfferSnapshot();
	return Outcome;
}

FFramelockLoop::ETick FFramelockLoop::PredictAndStep()
{
	framelock::Prediction Prediction{};
	const ETick Outcome = Judge(Session.predict_frame(Prediction));
	if (Outcome == ETick::NewFrame)
	{
		RunAhead(Prediction);
	}
	framelock::Result Stepped = framelock::Result::Ok;
	while (Stepped == framelock::Result::Ok)
	{
		uint32 Frame = 0;
		Stepped = Session.step_frame(&Frame);
		if (!Net.Succeeded(Stepped))
		{
			return ETick::Over;
		}
		if (Stepped == framelock::Result::Ok)
		{
			RunConfirmedFrame(Frame);
		}
		OfferSnapshot();
	}
	return Prediction.halted ? ETick::NoFrame : Outcome;
}

FFramelockLoop::ETick FFramelockLoop::Judge(framelock::Result Result)
{
	const bool bOver = !Net.Succeeded(Result) || Result == framelock::Result::Ended;
	Net.SetStalled(Result == framelock::Result::Stalled);
	// The answer can be Ended while our own disconnect notice is still on its way.
	if (bOver && Session.state() != framelock::State::Leaving)
	{
		return ETick::Over;
	}
	return Result == framelock::Result::Ok ? ETick::NewFrame : ETick::NoFrame;
}

/** Readies the game for a new frame. True if the confirmed state starts afresh, with a match or from a snapshot. */
bool FFramelockLoop::OpenFrame(uint32 Frame)
{
	Events.BeforeFrame(Frame);
	const auto State = bSnapshots ? Session.snapshot() : std::nullopt;
	if (State)
	{
		Net.OnLoadSnapshot.Broadcast(FramelockConversions::ToArray(*State));
	}
	return State || Frame == 0;
}

void FFramelockLoop::RunAhead(const framelock::Prediction& Prediction)
{
	const bool bAfresh = !Prediction.halted && OpenFrame(Prediction.frame);
	if (bAfresh)
	{
		NextConfirmedFrame = Prediction.frame;
	}
	// If every prediction was right, only the new frame is run.
	uint32 Frame = Prediction.frame;
	if (bAfresh || Prediction.halted || Prediction.first_changed < Prediction.frame)
	{
		Net.OnRewind.Broadcast();
		Frame = NextConfirmedFrame;
	}
	// It wraps to 0 if no shown frame is valid.
	const uint32 End = Prediction.frame + 1;
	for (; Frame < End; Frame++)
	{
		PredictedFrame = Frame;
		Net.OnPredictedFrame.Broadcast(static_cast<int32>(Frame), Prediction.halted || Frame != Prediction.frame);
	}
	PredictedFrame.reset();
}

void FFramelockLoop::RunConfirmedFrame(uint32 Frame)
{
	NextConfirmedFrame = Frame + 1;
	Net.OnFrame.Broadcast(static_cast<int32>(Frame));
}

/** Even after a step that gave no frame: a joiner may be waiting for the state during a stall or a pause. */
void FFramelockLoop::OfferSnapshot()
{
	if (bSnapshots && Session.wants_snapshot())
	{
		Net.OnSnapshotWanted.Broadcast();
	}
}
