using System;
using UnityEngine;

namespace Framelock
{
    /// <summary>Unity links a Web plug-in with its own Emscripten, which before 6000.5 is too old for ours.</summary>
    internal static class WebSupport
    {
#if UNITY_6000_5_OR_NEWER
        internal static bool CanLinkPlugin => true;
#else
        internal static bool CanLinkPlugin => false;
#endif

        internal static string Advice =>
            $"Framelock needs Unity 6000.5 or later for a Web build, and this is {Application.unityVersion}; upgrade Unity, or leave online play out of this build.";

        internal static void ThrowIfPluginIsMissing()
        {
            if (!CanLinkPlugin && Application.platform == RuntimePlatform.WebGLPlayer) throw new PlatformNotSupportedException(Advice);
        }
    }
}
