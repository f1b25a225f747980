using UnityEditor;

namespace Framelock
{
    /// <summary>
    /// The editor never unloads a native plugin, so a session that outlived its scripts would keep
    /// its thread and its port until the editor quit.
    /// </summary>
    internal static class EditorShutdown
    {
        [InitializeOnLoadMethod]
        private static void Register()
        {
            AssemblyReloadEvents.beforeAssemblyReload += FramelockRunner.CloseAll;
            EditorApplication.playModeStateChanged += change =>
            {
                if (change == PlayModeStateChange.ExitingPlayMode) FramelockRunner.CloseAll();
            };
        }
    }
}
