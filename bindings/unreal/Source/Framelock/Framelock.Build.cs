using UnrealBuildTool;

public class Framelock : ModuleRules
{
	public Framelock(ReadOnlyTargetRules Target) : base(Target)
	{
		PCHUsage = PCHUsageMode.UseExplicitOrSharedPCHs;
		PublicDependencyModuleNames.AddRange(new[] { "Core", "CoreUObject", "Engine", "FramelockLibrary" });
		PrivateDependencyModuleNames.Add("Projects");
		if (Target.Platform == UnrealTargetPlatform.Android)
		{
			// For the JNI calls of FramelockMulticastLock.cpp.
			PrivateDependencyModuleNames.AddRange(new[] { "ApplicationCore", "Launch" });
		}
	}
}
