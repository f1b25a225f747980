#pragma once

#include "FramelockEvents.h"
#include "FramelockPacer.h"
#include "FramelockSubsystem.h"

/** The loop of one session: push, poll, predict and step, with the delegates that update the game. */
class FFramelockLoop
{
public:
	FFramelockLoop(UFramelockSubsystem& InNet, const FramelockConfig& Config, EFramelockRole Role);

	/** Runs the ticks of one engine frame. False once the session is over and all has been told. */
	bool Advance();
	bool Seek(uint32 Frame);

	/** True within OnPredictedFrame. The next three are then about that frame, and otherwise the last sure one. */
	bool IsGuessing() const { return GuessedFrame.has_value(); }
	bool ReadInput(uint32 Player, TArray<uint8>& Input) const;
	std::optional<framelock::Command> ReadCommand(uint32 Index) const;
	framelock::Result SetChecksum(uint64 Checksum);

	int32 GetInputSize() const { return InputSize; }
	FFramelockPacer& GetPacer() { return Pacer; }
	FFramelockEvents& GetEvents() { return Events; }

private:
	enum class ETick : uint8
	{
		NewFrame,
		NoFrame,
		Over,
	};

	ETick RunTick();
	ETick Step();
	ETick PredictAndStep();
	ETick Judge(framelock::Result Result);
	bool OpenFrame(uint32 Frame);
	void RunAhead(const framelock::Prediction& Prediction);
	void RunSureFrame(uint32 Frame);
	void OfferSnapshot();
	void LoadDuringPause();

	UFramelockSubsystem& Net;
	framelock::RawSession& Session;
	FFramelockPacer Pacer;
	FFramelockEvents Events;
	const int32 InputSize;
	const bool bPredicts;
	const bool bSnapshots;
	/** The first frame that the sure state has not had. */
	uint32 NextSureFrame = 0;
	std::optional<uint32> GuessedFrame;
	bool bInTick = false;
	/** A seek from a handler waits for the end of the tick, whose frame it would take away. */
	std::optional<uint32> PendingSeek;
};
