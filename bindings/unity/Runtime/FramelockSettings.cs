using System;
using UnityEngine;

namespace Framelock
{
    // The fields, and CopyTo, are generated in FramelockSettings.g.cs.

    /// <summary>The settings shown in the inspector. <see cref="FramelockRunner.Configuring"/> reaches the rest.</summary>
    [Serializable]
    public sealed partial class FramelockSettings
    {
        internal void ApplyTo(FramelockConfig config)
        {
            CopyTo(config);
            config.GameId = string.IsNullOrEmpty(GameId) ? $"{Application.productName} {Application.version}" : GameId;
            config.TickRateNumerator = (uint)TickRate;
        }

        private static string TrimOrNull(string text) => string.IsNullOrWhiteSpace(text) ? null : text.Trim();
    }
}
