// Stands in for the parts of UnrealBuildTool that the plugin's rules use.
using System;
using System.Collections.Generic;
using EpicGames.Core;

namespace UnrealBuildTool;

public enum UnrealTargetPlatform { Win64, Mac, Linux, LinuxArm64, IOS, Android }

public enum UnrealTargetConfiguration { Development, Shipping }

public record ReadOnlyTargetRules(UnrealTargetPlatform Platform, UnrealTargetConfiguration Configuration, FileReference ProjectFile);

public enum ConfigHierarchyType { Engine }

public class ConfigHierarchy
{
	internal static string ShippingEntitlements;

	public bool GetString(string Section, string Key, out string Value)
	{
		bool bKnown = (Section, Key) == ("/Script/MacTargetPlatform.XcodeProjectSettings", "ShippingSpecificMacEntitlements");
		Value = bKnown ? $"(FilePath=\"/Game/Build/Mac/Resources/{ShippingEntitlements}\")" : null;
		return bKnown;
	}
}

public static class ConfigCache
{
	public static ConfigHierarchy ReadHierarchy(ConfigHierarchyType Type, DirectoryReference ProjectDir, UnrealTargetPlatform Platform) => new();
}

public class ReceiptPropertyList
{
	internal readonly List<(string Name, string Value)> Inner = [];

	public void Add(string Name, string Value) => Inner.Add((Name, Value));
}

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
	public readonly ReceiptPropertyList AdditionalPropertiesForReceipt = new();
}
