#pragma once

class IModuleInterface
{
public:
	virtual ~IModuleInterface() = default;
	virtual void StartupModule() {}
};

IModuleInterface& GetOnlyModule();

#define IMPLEMENT_MODULE(Class, Name) \
	IModuleInterface& GetOnlyModule() { static Class Module; return Module; }
