#pragma once

#include "Engine/EngineBaseTypes.h"
#include "Tickable.h"

#include <algorithm>
#include <map>

class APlayerController;

template <class... Types>
class TMulticastDelegate
{
public:
	template <class Object>
	void AddRaw(Object* Target, void (Object::*Method)(Types...))
	{
		Handlers.emplace(Target, [=](Types... Arguments) { (Target->*Method)(Arguments...); });
	}
	void RemoveAll(const void* Target) { Handlers.erase(Target); }
	void Broadcast(Types... Arguments) const
	{
		for (const auto& Bound : Handlers) Bound.second(Arguments...);
	}

private:
	std::multimap<const void*, std::function<void(Types...)>> Handlers;
};

/** Shared by every world in the process. */
struct FWorldDelegates
{
	static inline TMulticastDelegate<UWorld*, ELevelTick, float> OnWorldTickStart;
	static inline TMulticastDelegate<UWorld*, bool, bool> OnWorldCleanup;
};

struct FConstPlayerControllerIterator
{
	explicit operator bool() const { return Index < Controllers.size(); }
	void operator++() { Index++; }
	const FConstPlayerControllerIterator* operator->() const { return this; }
	APlayerController* Get() const { return Controllers[Index]; }

	const std::vector<APlayerController*>& Controllers;
	size_t Index = 0;
};

class UWorld
{
public:
	UWorld() = default;
	UWorld(const UWorld&) = delete;
	~UWorld() { FWorldDelegates::OnWorldCleanup.Broadcast(this, true, true); }

	bool IsPaused() const { return bPaused; }
	FConstPlayerControllerIterator GetPlayerControllerIterator() const { return {Controllers}; }

	/** In the engine's order: the start, the tick groups or else the ticks of a pause, and then the tickable objects. */
	void Tick(ELevelTick TickType = LEVELTICK_All)
	{
		FWorldDelegates::OnWorldTickStart.Broadcast(this, TickType, 0);
		if (bPaused)
		{
			for (FTickFunction* Function : Level.TickFunctions)
			{
				if (Function->bTickEvenWhenPaused) Function->ExecuteTick(0, TickType, ENamedThreads::GameThread, {});
			}
		}
		else if (TickType != LEVELTICK_TimeOnly)
		{
			RunTickGroups(TickType);
		}
		for (FTickableGameObject* Object : FTickableGameObject::All)
		{
			const bool bMay = !bPaused || Object->IsTickableWhenPaused();
			if (Object->GetTickableGameObjectWorld() == this && bMay && Object->IsTickable()) Object->Tick(0);
		}
	}

	ULevel* PersistentLevel = &Level;
	std::vector<APlayerController*> Controllers;
	bool bPaused = false;

private:
	/** Of those whose prerequisites have ticked, the earliest group goes first, and within it a high priority. */
	void RunTickGroups(ELevelTick TickType)
	{
		for (std::list<FTickFunction*> Waiting = Level.TickFunctions; !Waiting.empty();)
		{
			const auto Rank = [&](FTickFunction* Function) {
				const TArray<FTickFunction*>& Before = Function->GetPrerequisites();
				const bool bBlocked = std::find_first_of(Before.begin(), Before.end(), Waiting.begin(), Waiting.end()) != Before.end();
				return std::tuple(bBlocked, Function->TickGroup, !Function->bHighPriority);
			};
			FTickFunction* Next = *std::min_element(Waiting.begin(), Waiting.end(), [&](auto* A, auto* B) { return Rank(A) < Rank(B); });
			Waiting.remove(Next);
			Next->ExecuteTick(0, TickType, ENamedThreads::GameThread, {});
		}
	}

	ULevel Level;
};
