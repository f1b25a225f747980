// `BuildTool PLUGIN PLATFORM` runs the plugin's rules, and prints the compiler's arguments, one a line.
using System;
using System.IO;
using System.Linq;
using UnrealBuildTool;

var Target = new ReadOnlyTargetRules(Enum.Parse<UnrealTargetPlatform>(args[1]));
try
{
	if (!new Framelock(Target).PublicDependencyModuleNames.Contains(nameof(FramelockLibrary)))
	{
		throw new BuildException("games would not see the library's headers");
	}
	ModuleRules.ModuleDirectory = Path.Combine(args[0], "Source", "ThirdParty", nameof(FramelockLibrary));
	var Rules = new FramelockLibrary(Target);
	string[] Libraries = [.. Rules.PublicAdditionalLibraries.Union(Rules.PublicDelayLoadDLLs.Where(Path.IsPathRooted))];
	string[] Paths = [.. Libraries, .. Rules.PublicIncludePaths, .. Rules.RuntimeDependencies, .. Rules.AdditionalPropertiesForReceipt.Values];
	if (Paths.FirstOrDefault(Name => !Path.Exists(Name)) is string Absent)
	{
		throw new BuildException("the rules name {0}, which does not exist", Absent);
	}
	Console.WriteLine(string.Join('\n', Rules.PublicIncludePaths.Select(Folder => "-I" + Folder)
		.Concat(Rules.PublicDefinitions.Select(Definition => "-D" + Definition))
		.Concat(Libraries)
		.Concat(Rules.RuntimeDependencies.Select(Library => "-Wl,-rpath," + Path.GetDirectoryName(Library)))
		.Concat(Rules.PublicSystemLibraries.Select(Name => "-l" + Name))));
	return 0;
}
catch (BuildException Failure)
{
	Console.Error.WriteLine(Failure.Message);
	return 1;
}
