using System;
using UnityEditor;
using UnityEditor.Build;
using UnityEditor.Build.Reporting;
using UnityEngine;

namespace Framelock
{
    /// <summary>Leaves the Web plug-in out where Unity cannot link it, so that the rest of the game still builds.</summary>
    internal sealed class WebPlugin : IPreprocessBuildWithReport
    {
        private const string Folder = "Packages/com.framelock.netcode/Plugins/Web/";

        public int callbackOrder => 0;

        public void OnPreprocessBuild(BuildReport report)
        {
            if (report.summary.platform != BuildTarget.WebGL || WebSupport.CanLinkPlugin) return;
            foreach (PluginImporter plugin in PluginImporter.GetAllImporters())
            {
                if (plugin.assetPath.StartsWith(Folder, StringComparison.Ordinal)) plugin.SetIncludeInBuildDelegate(_ => false);
            }
            Debug.LogWarning(WebSupport.Advice);
        }
    }
}
