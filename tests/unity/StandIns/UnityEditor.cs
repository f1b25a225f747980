// The least of UnityEditor that the package uses. Members named StandIn* are for the tests.
#pragma warning disable CA1018 // The shapes are Unity's.
using System;

namespace UnityEditor
{
    public sealed class InitializeOnLoadMethodAttribute : Attribute { }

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
