#pragma once

#include "CoreMinimal.h"

class UWorld;
class FSubsystemCollectionBase {};

class UGameInstanceSubsystem : public UObject
{
public:
	virtual void Initialize(FSubsystemCollectionBase&) {}
	virtual void Deinitialize() {}
	virtual UWorld* GetWorld() const { return nullptr; }
	bool IsTemplate() const { return false; }

protected:
	using Super = UGameInstanceSubsystem;
};
