// `BuildTool PLUGIN PLATFORM` runs the plugin's rules, and prints the compiler's arguments, one a line,
// and what they add to a phone's manifest. A third argument makes it a Shipping build with those entitlements.
using System;
using System.IO;
using System.Linq;
using System.Xml.Linq;
using UnrealBuildTool;

ConfigHierarchy.ShippingEntitlements = args.ElementAtOrDefault(2) ?? "Sandbox.NoNet.entitlements";
var Configuration = args.Length > 2 ? UnrealTargetConfiguration.Shipping : UnrealTargetConfiguration.Development;
var Target = new ReadOnlyTargetRules(Enum.Parse<UnrealTargetPlatform>(args[1]), Configuration, new());
try
{
	if (!new Framelock(Target).PublicDependencyModuleNames.Contains(nameof(FramelockLibrary)))
	{
		throw new BuildException("games would not see the library's headers");
	}
	ModuleRules.ModuleDirectory = Path.Combine(args[0], "Source", "ThirdParty", nameof(FramelockLibrary));
	var Rules = new FramelockLibrary(Target);
	string[] Libraries = [.. Rules.PublicAdditionalLibraries.Union(Rules.PublicDelayLoadDLLs.Where(Path.IsPathRooted))];
	string[] Paths = [.. Libraries, .. Rules.PublicIncludePaths, .. Rules.RuntimeDependencies, .. Rules.AdditionalPropertiesForReceipt.Inner.Select(Property => Property.Value)];
	if (Paths.FirstOrDefault(Name => !Path.Exists(Name)) is string Absent)
	{
		throw new BuildException("the rules name {0}, which does not exist", Absent);
	}
	Console.WriteLine(string.Join('\n', Rules.PublicIncludePaths.Select(Folder => "-I" + Folder)
		.Concat(Rules.PublicDefinitions.Select(Definition => "-D" + Definition))
		.Concat(Libraries)
		.Concat(Rules.RuntimeDependencies.Select(Library => "-Wl,-rpath," + Path.GetDirectoryName(Library)))
		.Concat(Rules.PublicSystemLibraries.Select(Name => "-l" + Name))));
	foreach (var (Name, Script) in Rules.AdditionalPropertiesForReceipt.Inner)
	{
		XElement Root = XDocument.Load(Script).Root;
		var Added = Name switch
		{
			"AndroidPlugin" => Root.Elements("androidManifestUpdates").Descendants("addPermission").Attributes().Select(Permission => Permission.Value),
			"IOSPlugin" => Root.Elements("iosPListUpdates").Descendants("addElements").Elements("key").Select(Key => Key.Value),
			_ => throw new BuildException("no platform reads the property {0}", Name),
		};
		Added.ToList().ForEach(Console.WriteLine);
	}
	return 0;
}
catch (BuildException Failure)
{
	Console.Error.WriteLine(Failure.Message);
	return 1;
}
