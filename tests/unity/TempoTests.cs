using System;
using System.Linq;
using Framelock;

internal static class TempoTests
{
    public static void Run() => Expect.Pass(
        OnePlayerPausesAndAnotherResumes,
        EveryPacingFollowsTheSpeed,
        APausedReplaySeeksBothWays,
        AReplayThatHasEndedPlaysOnAfterASeek);

    private static void OnePlayerPausesAndAnotherResumes()
    {
        var table = new Table(settings => settings.AllowPause = true);
        table.Guest.Runner.SetPaused(true);
        table.Run(60);
        Expect.Equal((table.FramesIn(120), table.Guest.Frame, table.Host.Runner.IsPaused), (0, table.Host.Frame, true));
        table.Host.Runner.SetPaused(false);
        table.Run(60);
        Expect.That(Math.Abs(table.FramesIn(60) - 60) <= 1 && !table.Guest.Runner.IsPaused, "play goes on");
        Expect.Throws<FramelockException>(() => table.Host.Runner.SetSpeed(50), "allow_speed");
        Engine.UnloadScene();
    }

    private static void EveryPacingFollowsTheSpeed()
    {
        foreach (Pacing pacing in new[] { Pacing.Game, Pacing.Tick, Pacing.Subframe })
        {
            var table = new Table(settings => (settings.AllowSpeed, settings.Pacing, settings.DelayMode, settings.DelayFrames) = (true, pacing, DelayMode.Fixed, 12));
            foreach (int percent in new[] { 25, 150, 400, 100 })
            {
                table.Guest.Runner.SetSpeed(percent);
                table.Run(120);
                int frames = table.FramesIn(400);
                Expect.That(Math.Abs(frames - 4 * percent) <= 1 + percent / 15, $"{frames} frames in 400 Updates are {percent}% under {pacing} pacing");
            }
            Engine.UnloadScene();
        }
    }

    /// <summary>Over 500 frames, with a key frame every 100.</summary>
    private static byte[] Record(out Machine live)
    {
        var table = new Table(settings => (settings.Snapshots, settings.KeyFrameInterval) = (true, 100));
        table.Run(480);
        live = table.Host;
        live.Session.StopRecording();
        byte[] recording = live.Session.GetRecording();
        Engine.UnloadScene();
        return recording;
    }

    private static void APausedReplaySeeksBothWays()
    {
        byte[] recording = Record(out Machine live);
        foreach ((bool snapshots, int window, string steps) in new[] { (true, 0, "51 21 1 11"), (true, 8, "51 21 1 11"), (false, 0, "451 221 1 310"), (false, 8, "451 221 1 310") })
        {
            var viewer = new Machine(settings => (settings.Snapshots, settings.PredictionFrames, settings.CatchUpTicks) = (snapshots, window, 50));
            viewer.Runner.PlaybackSpeed = 0;
            viewer.Runner.PlayReplay<byte>(recording);
            int StepsTo(int frame)
            {
                viewer.Steps = 0;
                viewer.Runner.Seek(frame);
                Engine.RunOnce();
                Expect.That(viewer.Steps <= 50, "a long seek is spread over Updates");
                for (int update = 0; update < 20; update++) Engine.RunOnce();
                Expect.Equal((viewer.Frame, window > 0 ? viewer.Shown : viewer.Sure), (frame, live.States[(uint)frame]));
                return viewer.Steps;
            }
            Expect.Equal(string.Join(" ", new[] { 450, 220, 0, 310 }.Select(StepsTo)), steps);
            Engine.UnloadScene();
        }
    }

    private static void AReplayThatHasEndedPlaysOnAfterASeek()
    {
        byte[] recording = Record(out Machine live);
        var viewer = new Machine(settings => settings.Snapshots = true);
        viewer.Runner.PlaybackSpeed = 16;
        viewer.Runner.PlayReplay<byte>(recording);
        Engine.RunUntil(() => viewer.Ends.Count == 1, "it ends");
        Expect.Throws<FramelockException>(() => viewer.Runner.Seek(live.Frame + 1), "the frame");
        viewer.Steps = 0;
        viewer.Runner.Seek(300);
        Engine.RunUntil(() => viewer.Ends.Count == 2, "it ends again");
        Expect.Equal((viewer.Steps, viewer.Sure), (live.Frame + 1 - 300, live.Sure));
        Engine.UnloadScene();
    }
}
