using System;

namespace Framelock
{
    /// <summary>A replay's own time, which runs at the speed of playback.</summary>
    internal sealed class ReplayClock
    {
        // Coming back from a hitch or a breakpoint must not skip part of the replay.
        private const float LongestUpdateSeconds = 0.25f;

        // Under a tick at any rate, so that the library never finds itself behind and drops one.
        private static readonly TimeSpan Slice = TimeSpan.FromMilliseconds(4);

        private readonly Session session;
        private TimeSpan now, until;

        internal ReplayClock(Session session)
        {
            this.session = session;
            session.SetTime(now);
        }

        /// <summary>Adds one Update's worth of playback time.</summary>
        internal void Allow(float seconds, float speed) =>
            until = now + new TimeSpan((long)((double)Math.Min(seconds, LongestUpdateSeconds) * speed * TimeSpan.TicksPerSecond));

        /// <summary>Moves the session on by a slice of that time. False once it is used up.</summary>
        internal bool TryAdvance()
        {
            if (now >= until) return false;
            now = now + Slice < until ? now + Slice : until;
            session.SetTime(now);
            return true;
        }
    }
}
