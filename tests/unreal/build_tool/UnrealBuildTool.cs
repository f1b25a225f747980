// Stands in for the parts of UnrealBuildTool that the plugin's rules use.
using System;
using System.Collections.Generic;

namespace UnrealBuildTool;

public enum UnrealTargetPlatform { Win64, Mac, Linux, LinuxArm64, IOS, Android }

public record ReadOnlyTargetRules(UnrealTargetPlatform Platform);

public class BuildException(string Format, params object[] Arguments) : Exception(string.Format(Format, Arguments));

public class ModuleRules(ReadOnlyTargetRules Rules)
{
	public enum ModuleType { CPlusPlus, External }
	public enum PCHUsageMode { Default, UseExplicitOrSharedPCHs }

	public static string ModuleDirectory { get; internal set; }
	public readonly ReadOnlyTargetRules Target = Rules;
	public ModuleType Type;
	public PCHUsageMode PCHUsage;
	public readonly List<string> PublicDependencyModuleNames = [], PrivateDependencyModuleNames = [],
		PublicIncludePaths = [], PublicDefinitions = [], PublicAdditionalLibraries = [],
		PublicSystemLibraries = [], PublicDelayLoadDLLs = [], RuntimeDependencies = [];
	public readonly Dictionary<string, string> AdditionalPropertiesForReceipt = [];
}
