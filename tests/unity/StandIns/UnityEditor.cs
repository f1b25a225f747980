// The least of UnityEditor that the package uses. Members named StandIn* are for the tests.
#pragma warning disable CA1018, CA1711 // The shapes are Unity's.
using System;
using System.Collections.Generic;
using System.IO;

namespace UnityEditor
{
    public sealed class InitializeOnLoadMethodAttribute : Attribute { }

    public enum BuildTarget { StandaloneOSX, StandaloneWindows64, iOS, Android, WebGL }

    public enum ScriptingImplementation { Mono2x, IL2CPP }

    [Flags]
    public enum AndroidArchitecture { None = 0, ARMv7 = 1, ARM64 = 2 }

    public static class PlayerSettings
    {
        public static ScriptingImplementation StandInBackend { get; set; }

        public static ScriptingImplementation GetScriptingBackend(Build.NamedBuildTarget buildTarget) => StandInBackend;

        public static class Android { public static AndroidArchitecture targetArchitectures { get; set; } }
    }

    public sealed class PluginImporter
    {
        public delegate bool IncludeInBuildDelegate(string path);

        public static readonly List<PluginImporter> StandInAll = new List<PluginImporter>();

        private IncludeInBuildDelegate include = _ => true;

        public string assetPath { get; internal set; }

        public bool StandInIsIncluded => include(assetPath);

        public static PluginImporter[] GetAllImporters() => StandInAll.ToArray();

        public void SetIncludeInBuildDelegate(IncludeInBuildDelegate includeInBuildDelegate) => include = includeInBuildDelegate;
    }

    public enum PlayModeStateChange { EnteredEditMode, ExitingEditMode, EnteredPlayMode, ExitingPlayMode }

    public static class AssemblyReloadEvents
    {
        public delegate void AssemblyReloadCallback();

        public static event AssemblyReloadCallback beforeAssemblyReload;

        public static void StandInReload() => beforeAssemblyReload?.Invoke();
    }

    public static class EditorApplication
    {
        public static event Action<PlayModeStateChange> playModeStateChanged;

        public static void StandInChange(PlayModeStateChange change) => playModeStateChanged?.Invoke(change);
    }
}

namespace UnityEditor.Build
{
    public readonly struct NamedBuildTarget { public static NamedBuildTarget Android => default; }

    public interface IOrderedCallback { int callbackOrder { get; } }

    public interface IPreprocessBuildWithReport : IOrderedCallback { void OnPreprocessBuild(Reporting.BuildReport report); }

    public interface IPostprocessBuildWithReport : IOrderedCallback { void OnPostprocessBuild(Reporting.BuildReport report); }
}

namespace UnityEditor.Build.Reporting
{
    public struct BuildSummary
    {
        public BuildTarget platform { get; internal set; }
        public string outputPath { get; internal set; }
    }

    public sealed class BuildReport { public BuildSummary summary { get; internal set; } }
}

namespace UnityEditor.Android
{
    public interface IPostGenerateGradleAndroidProject : Build.IOrderedCallback { void OnPostGenerateGradleAndroidProject(string path); }
}

// Only an editor that has the macOS module has it.
#if UNITY_STANDALONE_OSX
namespace UnityEditor.OSXStandalone
{
    public static class MacOSCodeSigning
    {
        /// <summary>Each app's Info.plist as it was when it was signed.</summary>
        public static readonly List<string> StandInSigned = new List<string>();

        public static void CodeSignAppBundle(string path) => StandInSigned.Add(File.ReadAllText(Path.Combine(path, "Contents", "Info.plist")));
    }
}
#endif
