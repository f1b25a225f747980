using System;
using UnityEngine;

namespace Framelock
{
    /// <summary>Draws the network figures of the runner on the same GameObject.</summary>
    [AddComponentMenu("Framelock/Framelock Stats Overlay")]
    [RequireComponent(typeof(FramelockRunner))]
    public sealed class FramelockStatsOverlay : MonoBehaviour
    {
        // Building the text allocates, and figures that change every frame cannot be read anyway.
        private const float RefreshSeconds = 0.25f;

        /// <summary>Where to draw, in pixels from the top left.</summary>
        public Rect Area = new Rect(10, 10, 300, 100);

        private string text;
        private float refreshAt;

        private static string Describe(Session session)
        {
            if (session.TryGetEnd(out FramelockEnd end)) return end.Text;
            FramelockStats stats = session.GetStats();
            string state = session.IsStalled ? $"Waiting for peer {stats.WaitingFor} ({stats.StallCause})" : session.State.ToString();
            string standIns = stats.Topology == Topology.Mesh ? "" : $", stand-ins {OwnStandIns(session)}";
            return FormattableString.Invariant(
                $"{state}, frame {stats.Frames}\ndelay {stats.DelayFrames} frames ({stats.DelayUs / 1e3:F0} ms){standIns}\nround trip {stats.RoundTripUs / 1e3:F0} ms, jitter {stats.JitterUs / 1e3:F1} ms\nloss {stats.LossPercent:F1}%, stalls {stats.Stalls} ({stats.StalledUs / 1e3:F0} ms)\npath {stats.Path}");
        }

        private static uint OwnStandIns(Session session)
        {
            int seat = session.LocalPlayer();
            return seat < 0 ? 0 : session.GetPlayerStats(seat).StandInFrames;
        }

        private void OnGUI()
        {
            if (Time.unscaledTime >= refreshAt)
            {
                refreshAt = Time.unscaledTime + RefreshSeconds;
                Session session = GetComponent<FramelockRunner>().Session;
                text = session == null ? null : Describe(session);
            }
            if (text != null) GUI.Box(Area, text);
        }
    }
}
