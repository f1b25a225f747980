using System;
using UnityEngine;

namespace Framelock
{
    /// <summary>Android drops broadcasts, and so every search of the LAN, unless the app holds this lock.</summary>
    internal sealed class MulticastLock : IDisposable
    {
        private readonly AndroidJavaObject held;

        private MulticastLock(AndroidJavaObject held) => this.held = held;

        /// <summary>Null where no lock is needed, or none is to be had.</summary>
        internal static MulticastLock AcquireFor(FramelockConfig config)
        {
            if (Application.platform != RuntimePlatform.Android || !config.Discoverable || config.LanPort == 0) return null;
            using var player = new AndroidJavaClass("com.unity3d.player.UnityPlayer");
            using var activity = player.GetStatic<AndroidJavaObject>("currentActivity");
            using var context = activity.Call<AndroidJavaObject>("getApplicationContext");
            using var wifi = context.Call<AndroidJavaObject>("getSystemService", "wifi");
            // A device without Wi-Fi has no such service.
            if (wifi == null) return null;
            var created = wifi.Call<AndroidJavaObject>("createMulticastLock", "framelock");
            try
            {
                created.Call("acquire");
                return new MulticastLock(created);
            }
            catch (AndroidJavaException refusal)
            {
                // Players can still come by a code, an invite or the address.
                created.Dispose();
                Debug.LogWarning($"Searches of the LAN may miss this game; keep CHANGE_WIFI_MULTICAST_STATE in the manifest. {refusal.Message}");
                return null;
            }
        }

        public void Dispose()
        {
            held.Call("release");
            held.Dispose();
        }
    }
}
