using System;
using System.IO;
using UnityEditor;
using UnityEditor.Build;
using UnityEditor.Build.Reporting;
using UnityEngine;

namespace Framelock
{
    /// <summary>Gives iOS and macOS the reason to show when they ask the player to allow the local network.</summary>
    internal sealed class AppleLocalNetwork : IPostprocessBuildWithReport
    {
        private const string Key = "NSLocalNetworkUsageDescription";
        private const string Reason = "The game uses the local network to play with people nearby.";

        // Before a game's own steps, which may reword it or sign the app.
        public int callbackOrder => -100;

        public void OnPostprocessBuild(BuildReport report)
        {
            string output = report.summary.outputPath;
            if (report.summary.platform == BuildTarget.iOS) TryAddReason(Path.Combine(output, "Info.plist"));
            if (report.summary.platform != BuildTarget.StandaloneOSX) return;
#if UNITY_STANDALONE_OSX
            // Unity has signed the app already, and the signature covers Info.plist.
            if (TryAddReason(Path.Combine(output, "Contents", "Info.plist"))) UnityEditor.OSXStandalone.MacOSCodeSigning.CodeSignAppBundle(output);
#else
            Warn("macOS is not the active build target, so the app could not be signed again");
#endif
        }

        // As text: Unity's reader of property lists comes only with its iOS or macOS module.
        private static bool TryAddReason(string file)
        {
            string list = File.Exists(file) ? File.ReadAllText(file) : "";
            if (list.Contains($"<key>{Key}</key>")) return false;
            int end = list.LastIndexOf("</dict>", StringComparison.Ordinal);
            if (end < 0) Warn($"there is no property list at {file}");
            else File.WriteAllText(file, list.Insert(end, $"  <key>{Key}</key>\n    <string>{Reason}</string>\n  "));
            return end >= 0;
        }

        private static void Warn(string cause) => Debug.LogWarning($"Framelock has not set {Key}, because {cause}; add it to Info.plist yourself.");
    }
}
