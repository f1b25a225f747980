using System;
using System.Linq;
using UnityEditor;
using UnityEditor.Build;
using UnityEditor.Build.Reporting;
using UnityEngine;

namespace Framelock
{
    /// <summary>Warns of an Android build that cannot load the native library, which is for ARM64 alone.</summary>
    internal sealed class AndroidPlugin : IPreprocessBuildWithReport
    {
        private const string Folder = "Packages/com.framelock.netcode/Plugins/Android/";

        public int callbackOrder => 0;

        public void OnPreprocessBuild(BuildReport report)
        {
            if (report.summary.platform != BuildTarget.Android) return;
            AndroidArchitecture architectures = PlayerSettings.Android.targetArchitectures;
            bool usesIl2Cpp = PlayerSettings.GetScriptingBackend(NamedBuildTarget.Android) == ScriptingImplementation.IL2CPP;
            if (!PluginImporter.GetAllImporters().Any(plugin => plugin.assetPath.StartsWith(Folder, StringComparison.Ordinal)))
                Debug.LogWarning("Framelock cannot play in this build, because this copy of the package has no Plugins/Android; use one that was built with the NDK.");
            else if (!usesIl2Cpp || (architectures & AndroidArchitecture.ARM64) == 0)
                Debug.LogWarning("Framelock cannot play in this build; in the Player settings, set Scripting Backend to IL2CPP and tick ARM64 under Target Architectures.");
            else if (architectures != AndroidArchitecture.ARM64)
                Debug.LogWarning("Framelock can play only on the ARM64 devices among this build's Target Architectures; on the others, opening a session throws.");
        }
    }
}
