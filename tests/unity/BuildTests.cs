using System;
using System.IO;
using System.Linq;
using System.Xml;
using System.Xml.Linq;
using UnityEditor;
using UnityEditor.Android;
using UnityEditor.Build;
using UnityEditor.Build.Reporting;
using UnityEngine;

/// <summary>The editor's build steps, on files shaped as Unity writes them.</summary>
internal static class BuildTests
{
    private const string Key = "NSLocalNetworkUsageDescription";

    private static readonly string folder = Path.Combine(Path.GetTempPath(), Path.GetRandomFileName());

    public static void Run()
    {
        Expect.Pass(
            AnAndroidBuildAsksForTheLanOnlyWhereItMust,
            AnAndroidBuildThatCannotLoadTheLibraryIsWarnedOf,
            AnIosBuildExplainsItsUseOfTheLan,
            AMacBuildIsChangedOnlyIfItCanBeSignedAgain);
        Directory.Delete(folder, recursive: true);
    }

    private static string Write(string path, string text)
    {
        string file = Path.Combine(folder, path);
        Directory.CreateDirectory(Path.GetDirectoryName(file));
        File.WriteAllText(file, text);
        return file;
    }

    private static string WriteList(string path, string entries = "") => Write(path,
        $"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!DOCTYPE plist>\n<plist version=\"1.0\">\n  <dict>\n{entries}<key>Scenes</key><dict><key>Several</key><false /></dict>\n  </dict>\n</plist>\n");

    /// <summary>Null if the list's top level lacks it.</summary>
    private static string ReasonIn(string file)
    {
        using var reader = XmlReader.Create(file, new XmlReaderSettings { DtdProcessing = DtdProcessing.Ignore });
        XElement key = XDocument.Load(reader).Root.Element("dict").Elements("key").SingleOrDefault(entry => entry.Value == Key);
        return key?.ElementsAfterSelf().First().Value;
    }

    // Twice, as a build into an old build's folder does.
    private static void Build(BuildTarget target, string output)
    {
        Debug.StandInWarnings.Clear();
        var report = new BuildReport { summary = new BuildSummary { platform = target, outputPath = Path.Combine(folder, output) } };
        foreach (var step in Engine.BuildSteps<IPostprocessBuildWithReport>().Concat(Engine.BuildSteps<IPostprocessBuildWithReport>())) step.OnPostprocessBuild(report);
    }

    private static void AnAndroidBuildAsksForTheLanOnlyWhereItMust()
    {
        const string Android = "http://schemas.android.com/apk/res/android";
        foreach ((string gradle, string own, string expected) in new[]
        {
            ("targetSdkVersion 36", "", "CHANGE_WIFI_MULTICAST_STATE INTERNET"),
            ("// targetSdk 37\n  targetSdk 36", "<uses-permission android:name=\"android.permission.INTERNET\" />", "CHANGE_WIFI_MULTICAST_STATE INTERNET"),
            ("targetSdk 37", "<uses-permission android:name=\"android.permission.CAMERA\" />", "ACCESS_LOCAL_NETWORK CAMERA CHANGE_WIFI_MULTICAST_STATE INTERNET"),
            ("targetSdk = 38", "", "ACCESS_LOCAL_NETWORK CHANGE_WIFI_MULTICAST_STATE INTERNET"),
            ("targetSdk latest", "", "CHANGE_WIFI_MULTICAST_STATE INTERNET"),
        })
        {
            Debug.StandInWarnings.Clear();
            Write("gradle/launcher/build.gradle", $"android {{\n  compileSdk 40\n  {gradle}\n}}\n");
            string manifest = Write("gradle/unityLibrary/src/main/AndroidManifest.xml", $"<manifest xmlns:android=\"{Android}\"><application />{own}</manifest>");
            for (int build = 0; build < 2; build++)
                Engine.BuildSteps<IPostGenerateGradleAndroidProject>().Single().OnPostGenerateGradleAndroidProject(Path.Combine(folder, "gradle", "unityLibrary"));
            var asked = XDocument.Load(manifest).Root.Elements("uses-permission").Select(entry => entry.Attribute(XName.Get("name", Android)).Value);
            Expect.Equal(string.Join(" ", asked.OrderBy(name => name, StringComparer.Ordinal)).Replace("android.permission.", ""), expected);
            Expect.Equal(Debug.StandInWarnings.Count > 0, gradle == "targetSdk latest");
        }
    }

    private static void AnAndroidBuildThatCannotLoadTheLibraryIsWarnedOf()
    {
        static string Warnings(ScriptingImplementation backend, AndroidArchitecture architectures)
        {
            Debug.StandInWarnings.Clear();
            PlayerSettings.StandInBackend = backend;
            PlayerSettings.Android.targetArchitectures = architectures;
            var report = new BuildReport { summary = new BuildSummary { platform = BuildTarget.Android } };
            foreach (var step in Engine.BuildSteps<IPreprocessBuildWithReport>()) step.OnPreprocessBuild(report);
            return string.Concat(Debug.StandInWarnings);
        }
        Expect.That(Warnings(ScriptingImplementation.IL2CPP, AndroidArchitecture.ARM64).Contains("NDK"), "a package without the library is named");
        PluginImporter.StandInAll.Add(new PluginImporter { assetPath = "Packages/com.framelock.netcode/Plugins/Android/libframelock.so" });
        Expect.Equal(Warnings(ScriptingImplementation.IL2CPP, AndroidArchitecture.ARM64), "");
        Expect.That(Warnings(ScriptingImplementation.Mono2x, AndroidArchitecture.ARM64).Contains("IL2CPP"), "Mono is warned of");
        Expect.That(Warnings(ScriptingImplementation.IL2CPP, AndroidArchitecture.ARMv7).Contains("tick ARM64"), "32 bits are warned of");
        Expect.That(Warnings(ScriptingImplementation.IL2CPP, AndroidArchitecture.ARMv7 | AndroidArchitecture.ARM64).Contains("only on the ARM64"), "a mix is warned of");
    }

    private static void AnIosBuildExplainsItsUseOfTheLan()
    {
        string list = WriteList("ios/Info.plist");
        Build(BuildTarget.StandaloneWindows64, "ios");
        Expect.Equal((ReasonIn(list), Debug.StandInWarnings.Count), ((string)null, 0));
        Build(BuildTarget.iOS, "ios");
        Expect.That(ReasonIn(list).Contains("local network"), "it gives a reason");
        WriteList("ios/Info.plist", $"<key>{Key}</key><string>Pour jouer à côté.</string>");
        Build(BuildTarget.iOS, "ios");
        Expect.Equal(ReasonIn(list), "Pour jouer à côté.");
        Build(BuildTarget.iOS, "elsewhere");
        Expect.That(Debug.StandInWarnings[0].Contains(Key), "a missing list is reported");
    }

    private static void AMacBuildIsChangedOnlyIfItCanBeSignedAgain()
    {
        string list = WriteList("Game.app/Contents/Info.plist");
        Build(BuildTarget.StandaloneOSX, "Game.app");
#if UNITY_STANDALONE_OSX
        Expect.That(ReasonIn(list).Contains("local network"), "it gives a reason");
        Expect.Equal(UnityEditor.OSXStandalone.MacOSCodeSigning.StandInSigned.Single(), File.ReadAllText(list));
#else
        Expect.That(ReasonIn(list) == null && Debug.StandInWarnings[0].Contains(Key), "it is left as it was, with a warning");
#endif
    }
}
