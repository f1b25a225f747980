#pragma once

#include "CoreMinimal.h"
#include "Engine/EngineBaseTypes.h"

class FTickableGameObject;
class UWorld;

/**
 * Does its owner's work once in each engine frame of the owner's world: after the local player
 * controllers, which process input in their tick, and before the other actors, which show the result.
 * OnWorldPreActorTick would be too early for this frame's input, and a tickable object is too late.
 */
class FFramelockWorldTick : public FTickFunction
{
public:
	FFramelockWorldTick(const FTickableGameObject& InOwner, TFunction<void()> InWork);
	virtual ~FFramelockWorldTick() override;

	/** Whether the work has been done in this engine frame. Asking clears it. */
	bool TakeHasRun();

	virtual void ExecuteTick(float DeltaTime, ELevelTick TickType, ENamedThreads::Type CurrentThread, const FGraphEventRef& Completion) override;
	virtual FString DiagnosticMessage() override;

private:
	void HandleTickStart(UWorld* World, ELevelTick TickType, float DeltaTime);
	void HandleCleanup(UWorld* World, bool bSessionEnded, bool bCleanupResources);
	void FollowControllers(UWorld& World);
	void RunOnce();

	const FTickableGameObject& Owner;
	TFunction<void()> Work;
	/** The world that we are registered in. It is only compared. */
	const UWorld* Home = nullptr;
	bool bHasRun = false;
};
