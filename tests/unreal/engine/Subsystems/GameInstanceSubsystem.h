#pragma once

class UWorld;

class UGameInstanceSubsystem
{
public:
	virtual ~UGameInstanceSubsystem() = default;
	virtual void Deinitialize() {}
	bool IsTemplate() const { return false; }
	UWorld* GetWorld() const { return nullptr; }

protected:
	using Super = UGameInstanceSubsystem;
};
