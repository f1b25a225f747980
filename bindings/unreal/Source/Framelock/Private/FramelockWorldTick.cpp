#include "FramelockWorldTick.h"

#include "Engine/World.h"
#include "GameFramework/PlayerController.h"
#include "Tickable.h"

FFramelockWorldTick::FFramelockWorldTick(const FTickableGameObject& InOwner, TFunction<void()> InWork)
	: Owner(InOwner)
	, Work(MoveTemp(InWork))
{
	bCanEverTick = true;
	bHighPriority = true;
	TickGroup = TG_PrePhysics;
	FWorldDelegates::OnWorldTickStart.AddRaw(this, &FFramelockWorldTick::HandleTickStart);
	FWorldDelegates::OnWorldCleanup.AddRaw(this, &FFramelockWorldTick::HandleCleanup);
}

FFramelockWorldTick::~FFramelockWorldTick()
{
	FWorldDelegates::OnWorldTickStart.RemoveAll(this);
	FWorldDelegates::OnWorldCleanup.RemoveAll(this);
}

bool FFramelockWorldTick::TakeHasRun()
{
	const bool bHadRun = bHasRun;
	bHasRun = false;
	return bHadRun;
}

void FFramelockWorldTick::ExecuteTick(float, ELevelTick, ENamedThreads::Type, const FGraphEventRef&)
{
	RunOnce();
}

FString FFramelockWorldTick::DiagnosticMessage()
{
	return TEXT("FFramelockWorldTick");
}

void FFramelockWorldTick::HandleTickStart(UWorld* World, ELevelTick, float)
{
	// Every world comes here: the editor's, and each player's in play-in-editor.
	if (World == nullptr || World != Owner.GetTickableGameObjectWorld())
	{
		return;
	}
	bHasRun = false;
	if (!Owner.IsTickable())
	{
		return;
	}
	if (World != Home)
	{
		UnRegisterTickFunction();
		RegisterTickFunction(World->PersistentLevel);
		Home = World;
	}
	FollowControllers(*World);
	// A paused world heeds neither priorities nor prerequisites, so only now is surely early enough.
	if (World->IsPaused())
	{
		RunOnce();
	}
}

void FFramelockWorldTick::HandleCleanup(UWorld* World, bool, bool)
{
	if (World == Home)
	{
		UnRegisterTickFunction();
		Home = nullptr;
	}
}

void FFramelockWorldTick::FollowControllers(UWorld& World)
{
	GetPrerequisites().Reset();
	for (FConstPlayerControllerIterator It = World.GetPlayerControllerIterator(); It; ++It)
	{
		APlayerController* Controller = It->Get();
		if (Controller != nullptr && Controller->IsLocalController())
		{
			// Otherwise other actors could tick while we wait for it.
			Controller->PrimaryActorTick.SetPriorityIncludingPrerequisites(true);
			AddPrerequisite(Controller, Controller->PrimaryActorTick);
		}
	}
}

void FFramelockWorldTick::RunOnce()
{
	if (!bHasRun)
	{
		bHasRun = true;
		Work();
	}
}
