using System;
using UnityEngine;

namespace Framelock
{
    /// <summary>Decides how many ticks an Update runs, and runs them.</summary>
    internal sealed class Ticker
    {
        // More than the library ever makes up at once. A simulation slower than its tick still gets drawn.
        private const int MostDueTicks = 32;

        private const uint FullSpeedPercent = 100;

        private readonly FramelockRunner runner;
        private readonly Session session;
        private readonly FrameFeed feed;
        private readonly Pacing pacing;
        private readonly int mostCatchUpTicks;

        // Null in a live session.
        private readonly ReplayClock replayClock;

        // Under game pacing, the part of a tick that is left over at speeds such as 50 or 150 percent.
        private uint owedPercent;
        private bool ended;

        internal Ticker(FramelockRunner runner, Session session, FramelockConfig config, ReplayClock replayClock)
        {
            this.runner = runner;
            this.session = session;
            this.replayClock = replayClock;
            feed = new FrameFeed(runner, session, config);
            pacing = config.Pacing;
            mostCatchUpTicks = Math.Max(1, runner.Settings.CatchUpTicks);
        }

        private bool IsOpen => runner.Session == session;

        internal void Update()
        {
            // It only searches.
            if (session.State == SessionState.Created) return;
            CatchUp();
            if (!IsOpen) return;
            if (replayClock != null) PlayBack();
            else if (pacing == Pacing.Game) FollowUpdates();
            else RunDueTicks();
            if (pacing == Pacing.Subframe && IsOpen && session.TimeUntilInput == TimeSpan.Zero) session.PushHeldInput();
        }

        private void CatchUp()
        {
            for (int ticks = 0; ticks < mostCatchUpTicks && IsOpen && session.IsBehind; ticks++)
            {
                if (!Tick()) break;
            }
        }

        private void PlayBack()
        {
            replayClock.Allow(Time.unscaledDeltaTime, runner.PlaybackSpeed);
            while (IsOpen && !ended && replayClock.TryAdvance()) RunDueTicks();
        }

        private void FollowUpdates()
        {
            owedPercent += session.GetStats().SpeedPercent;
            uint ticks = owedPercent / FullSpeedPercent;
            owedPercent %= FullSpeedPercent;
            while (ticks > 0 && IsOpen && Tick()) ticks--;
        }

        private void RunDueTicks()
        {
            for (int ticks = 0; ticks < MostDueTicks && IsOpen && session.TimeUntilTick == TimeSpan.Zero; ticks++)
            {
                if (!Tick()) break;
            }
        }

        /// <summary>True if it brought a new frame.</summary>
        private bool Tick()
        {
            session.PushHeldInput();
            session.PollRemoteInput();
            Result result = feed.Advance();
            if (result == Result.Ok)
            {
                // A seek brings a replay back from its end.
                ended = false;
            }
            else if (result == Result.Ended && !ended && IsOpen && session.TryGetEnd(out FramelockEnd end))
            {
                ended = true;
                runner.RaiseEnded(end);
            }
            return result == Result.Ok;
        }
    }
}
