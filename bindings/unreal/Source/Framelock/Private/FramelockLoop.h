#pragma once

#include "FramelockEvents.h"
#include "FramelockPacer.h"
#include "FramelockSubsystem.h"

/** The loop of one session: push, poll, predict and step, with the delegates that update the game. */
class FFramelockLoop
{
public:
	FFramelockLoop(UFramelockSubsystem& InNet, const FramelockConfig& Config, EFramelockRole Role);

	/** Runs the ticks of one engine frame. False once the session is over and every event has been raised. */
	bool Advance();
	bool Seek(uint32 Frame);

	/** True within OnPredictedFrame. The next four are then about that frame, and otherwise the last confirmed one. */
	bool IsPredicting() const { return PredictedFrame.has_value(); }
	bool ReadInput(uint32 Player, TArray<uint8>& Input) const;
	uint32 ReadInputAge(uint32 Player) const;
	std::optional<framelock::Command> ReadCommand(uint32 Index) const;
	framelock::Result SetChecksum(uint64 Checksum);

	int32 GetInputSize() const { return InputSize; }
	bool ListensOnLan() const { return bListensOnLan; }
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
	void RunConfirmedFrame(uint32 Frame);
	void OfferSnapshot();
	void LoadDuringPause();

	UFramelockSubsystem& Net;
	framelock::RawSession& Session;
	FFramelockPacer Pacer;
	FFramelockEvents Events;
	const int32 InputSize;
	const bool bPredicts;
	const bool bSnapshots;
	const bool bListensOnLan;
	/** The next frame to run on the confirmed state. */
	uint32 NextConfirmedFrame = 0;
	std::optional<uint32> PredictedFrame;
	bool bInTick = false;
	/** A seek from a handler is deferred to the end of the tick, because it would invalidate the current frame. */
	std::optional<uint32> PendingSeek;
};
