#pragma once

#include "CoreMinimal.h"

#include <cstdlib>
#include <list>

enum ELevelTick { LEVELTICK_TimeOnly, LEVELTICK_All };
enum ETickingGroup { TG_PrePhysics, TG_PostPhysics };
namespace ENamedThreads
{
enum Type { GameThread };
}
struct FGraphEventRef {};
struct FTickFunction;

class ULevel
{
public:
	/** The engine promises no order among equals. Ours is the worst for a plugin: the oldest first. */
	std::list<FTickFunction*> TickFunctions;
};

struct FTickFunction
{
	FTickFunction() = default;
	FTickFunction(const FTickFunction&) = delete;
	virtual ~FTickFunction() { UnRegisterTickFunction(); }
	virtual void ExecuteTick(float DeltaTime, ELevelTick TickType, ENamedThreads::Type Thread, const FGraphEventRef& Completion) = 0;
	virtual FString DiagnosticMessage() = 0;

	void RegisterTickFunction(ULevel* InLevel)
	{
		if (Level != nullptr) std::abort();
		Level = InLevel;
		Level->TickFunctions.push_back(this);
	}
	void UnRegisterTickFunction()
	{
		if (Level != nullptr) Level->TickFunctions.remove(this);
		Level = nullptr;
	}
	void AddPrerequisite(UObject*, FTickFunction& Target) { Prerequisites.Add(&Target); }
	TArray<FTickFunction*>& GetPrerequisites() { return Prerequisites; }
	void SetPriorityIncludingPrerequisites(bool bHigh)
	{
		if (bHighPriority == bHigh) return;
		bHighPriority = bHigh;
		for (FTickFunction* Prerequisite : Prerequisites) Prerequisite->SetPriorityIncludingPrerequisites(bHigh);
	}

	ETickingGroup TickGroup = TG_PrePhysics;
	bool bCanEverTick = false, bTickEvenWhenPaused = false, bHighPriority = false;

private:
	ULevel* Level = nullptr;
	TArray<FTickFunction*> Prerequisites;
};
