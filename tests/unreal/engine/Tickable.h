#pragma once

#include <list>

class UWorld;
struct TStatId {};
#define RETURN_QUICK_DECLARE_CYCLE_STAT(Name, Group) return TStatId()

enum class ETickableTickType { Conditional, Always, Never };

class FTickableGameObject
{
public:
	FTickableGameObject() { All.push_back(this); }
	virtual ~FTickableGameObject() { All.remove(this); }
	virtual void Tick(float DeltaTime) = 0;
	virtual TStatId GetStatId() const = 0;
	virtual ETickableTickType GetTickableTickType() const { return ETickableTickType::Conditional; }
	virtual bool IsTickable() const { return true; }
	virtual bool IsTickableWhenPaused() const { return false; }
	virtual UWorld* GetTickableGameObjectWorld() const { return nullptr; }

	static inline std::list<FTickableGameObject*> All;
};
