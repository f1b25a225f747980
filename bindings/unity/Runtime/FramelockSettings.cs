using System;
using UnityEngine;

namespace Framelock
{
    /// <summary>The settings shown in the inspector. <see cref="FramelockRunner.Configuring"/> reaches the rest.</summary>
    [Serializable]
    public sealed class FramelockSettings
    {
        /// <summary>Names the game and the version of its simulation.</summary>
        [Header("The same for every player")]
        [Tooltip("Names the game and the version of its simulation, so that builds which differ refuse each other.")]
        public string GameId = "";

        /// <summary>Frames per second.</summary>
        [Range(1, 240)]
        public int TickRate = 60;

        /// <summary>How the delay is chosen.</summary>
        public DelayMode DelayMode = DelayMode.Variable;

        /// <summary>The delay in fixed mode, and offline.</summary>
        [Header("This machine")]
        [Tooltip("The delay in fixed mode, and offline.")]
        [Range(0, Constants.MaxDelayFrames)]
        public int DelayFrames = 6;

        /// <summary>The least delay that the automatic modes choose.</summary>
        [Tooltip("The least delay that the automatic modes choose.")]
        [Range(0, Constants.MaxDelayFrames)]
        public int MinDelayFrames = 1;

        /// <summary>The most delay that the automatic modes choose.</summary>
        [Tooltip("The most delay that the automatic modes choose.")]
        [Range(0, Constants.MaxDelayFrames)]
        public int MaxDelayFrames = 15;

        /// <summary>For adaptive delay: the lag that is worth paying to avoid 1% of frozen time.</summary>
        [Tooltip("For adaptive delay: the lag that is worth paying to avoid 1% of frozen time. Higher is smoother, lower is sharper.")]
        public float FrozenPriceMs = 66.7f;

        /// <summary>Who decides when a tick happens.</summary>
        [Tooltip("Tick suits any frame rate. Subframe also trims adaptive delay, at frame rates above the tick rate. Game runs one tick per Update, so the frame rate must equal the tick rate.")]
        public Pacing Pacing = Pacing.Tick;

        /// <summary>Whether to start without waiting for <see cref="Session.SetReady"/>.</summary>
        [Tooltip("Turn off to load or choose characters first, then call Session.SetReady.")]
        public bool AutoReady = true;

        /// <summary>Whether a host lets its guests talk directly.</summary>
        [Tooltip("On the host: lets guests talk directly. Turn off to keep their addresses private and forward everything.")]
        public bool ShareAddresses = true;

        /// <summary>How many may watch through this machine.</summary>
        [Header("Spectators of this machine")]
        [Range(0, Constants.MaxSpectators)]
        public int MaxSpectators;

        /// <summary>How far behind they are held.</summary>
        [Tooltip("How far behind the players they are held.")]
        public int SpectatorDelayMs;

        /// <summary>Lag added to what this machine sends.</summary>
        [Header("Trying a bad link (one way)")]
        [Range(0, 500)]
        public int FakeLagMs;

        /// <summary>Each datagram is up to this much later still.</summary>
        [Range(0, 200)]
        public int FakeJitterMs;

        /// <summary>The share of datagrams that are dropped.</summary>
        [Range(0, 100)]
        public float FakeLossPercent;

        internal void ApplyTo(FramelockConfig config)
        {
            config.GameId = string.IsNullOrEmpty(GameId) ? null : GameId;
            config.TickRateNumerator = (uint)TickRate;
            config.DelayMode = DelayMode;
            config.DelayFrames = (uint)DelayFrames;
            config.MinDelayFrames = (uint)MinDelayFrames;
            config.MaxDelayFrames = (uint)MaxDelayFrames;
            config.FrozenPriceMs = FrozenPriceMs;
            config.Pacing = Pacing;
            config.AutoReady = AutoReady;
            config.ShareAddresses = ShareAddresses;
            config.MaxSpectators = (uint)MaxSpectators;
            config.SpectatorDelayMs = (uint)SpectatorDelayMs;
            config.FakeLagMs = (uint)FakeLagMs;
            config.FakeJitterMs = (uint)FakeJitterMs;
            config.FakeLossPercent = FakeLossPercent;
        }
    }
}
