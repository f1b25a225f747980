#pragma once

#include "CoreMinimal.h"

/** The working directory is the plugin's folder. */
struct IPlugin
{
	FString GetBaseDir() const { return TEXT("."); }
};

struct IPluginManager
{
	static IPluginManager Get() { return {}; }
	const IPlugin* FindPlugin(const FString&) const { return &Plugin; }
	IPlugin Plugin;
};
