#pragma once

#include "Engine/EngineBaseTypes.h"

struct FActorTickFunction : FTickFunction
{
	void ExecuteTick(float, ELevelTick, ENamedThreads::Type, const FGraphEventRef&) override { Handler(); }
	FString DiagnosticMessage() override { return TEXT("an actor"); }
	/** What the tests' actor does in its tick. */
	std::function<void()> Handler;
};

class AActor : public UObject
{
public:
	FActorTickFunction PrimaryActorTick;
};

/** As in the engine, input bindings fire within its tick. */
class APlayerController : public AActor
{
public:
	bool IsLocalController() const { return true; }
};
