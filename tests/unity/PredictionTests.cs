using System;
using System.Linq;
using Framelock;

internal static class PredictionTests
{
    public static void Run() => Expect.Pass(
        ASlowLinkFreezesOnlyThoseWhoDoNotPredict,
        EveryShownFrameIsPutRightBeforeItIsSure,
        APauseTakesBackTheFramesShownBeyondIt,
        ARematchBeginsOnceAndFromAFreshState,
        CheckModeFindsStateThatIsNotCopied,
        AReplayPlaysOnAfterAHandlerThrows);

    // One way takes 6 frames or more, and the delay covers 2.
    private static Table OnASlowLink(int hostWindow, int guestWindow) => new Table(settings =>
    {
        (settings.DelayMode, settings.DelayFrames, settings.FakeLagMs) = (DelayMode.Fixed, 2, 100);
        (settings.PredictionFrames, settings.AllowPause) = (hostWindow, true);
    }, settings => settings.PredictionFrames = guestWindow);

    private static void ASlowLinkFreezesOnlyThoseWhoDoNotPredict()
    {
        int waiting = OnASlowLink(0, 0).FramesIn(300);
        Engine.UnloadScene();
        Table table = OnASlowLink(12, 12);
        int before = table.Host.ShownFrame;
        table.Run(300);
        int predicting = table.Host.ShownFrame - before;
        Expect.That(waiting < 200 && predicting >= 295, $"300 Updates show {waiting} frames without prediction and {predicting} with");
        Expect.That(table.Host.ShownFrame >= table.Host.Frame + 3, "the picture is ahead of the sure state");
        Engine.UnloadScene();
    }

    private static void EveryShownFrameIsPutRightBeforeItIsSure()
    {
        Table table = OnASlowLink(20, 0);
        int fresh = 0, commands = 0, before = table.Host.ShownFrame;
        table.Host.Runner.FramePredicted += (frame, redone) => fresh += redone ? 0 : 1;
        table.Host.Runner.CommandReceived += (player, command) => commands++;
        table.Guest.Session.SendCommand(1, new byte[] { 9 });
        table.Run(300);
        Expect.That(table.Host.Redone > 100 && table.Guest.Guesses.Count == 0, "the host alone guesses, and often wrongly");
        Expect.That(table.Host.States.All(sure => table.Host.Guesses[sure.Key] == sure.Value), "each frame's last run is the sure one");
        Expect.Equal((fresh, commands, table.Host.States[200]), (table.Host.ShownFrame - before, 1, table.Guest.States[200]));

        // With steady pads every guess holds.
        table.Host.Pad = table.Guest.Pad = () => 1;
        table.Run(60);
        table.Host.Redone = 0;
        table.Run(60);
        Expect.Equal(table.Host.Redone, 0);
        Engine.UnloadScene();
    }

    private static void APauseTakesBackTheFramesShownBeyondIt()
    {
        Table table = OnASlowLink(12, 12);
        int rewinds = 0;
        table.Guest.Runner.SetPaused(true);
        table.Run(60);
        Expect.That(table.Host.Guesses.Keys.Max() > table.Host.Frame, "the host had shown more");
        Expect.Equal((table.Host.ShownFrame, table.Host.Shown), (table.Guest.Frame, table.Guest.Sure));
        table.Host.Runner.Rewinding += frame => rewinds++;
        table.Run(60);
        Expect.Equal(rewinds, 0);
        table.Host.Runner.SetPaused(false);
        Expect.That(table.FramesIn(120) > 60 && !table.Host.Events.Contains(EventKind.Desync), "play goes on");
        Engine.UnloadScene();
    }

    private static void ARematchBeginsOnceAndFromAFreshState()
    {
        Table table = OnASlowLink(12, 12);
        ulong inTheFirst = table.Host.States[20];
        table.Host.Session.FinishMatch((uint)table.Host.Frame + 1);
        table.Run(400);
        Expect.Equal((table.Host.Beginnings, table.Guest.Beginnings, table.Host.Guesses[20]), (2, 2, table.Guest.States[20]));
        Expect.That(table.Host.States[20] != inTheFirst, "it has a seed of its own");
        Engine.UnloadScene();
    }

    private static void CheckModeFindsStateThatIsNotCopied()
    {
        var machine = new Machine(settings => (settings.PredictionFrames, settings.CheckPrediction) = (4, true));
        machine.Runner.PlayOffline<byte>();
        Engine.RunUntil(() => machine.Redone > 30, "frames are redone");
        Expect.That(!machine.Events.Contains(EventKind.RedoDiffers), "a whole copy passes");
        machine.Runner.Rewinding += frame => machine.Shown += frame;
        Engine.RunUntil(() => machine.Events.Contains(EventKind.RedoDiffers), "a bad copy is reported");
        Engine.UnloadScene();
    }

    private static void AReplayPlaysOnAfterAHandlerThrows()
    {
        Machine live = new Table(null).Host;
        live.Session.StopRecording();
        byte[] recording = live.Session.GetRecording();
        Engine.UnloadScene();
        var viewer = new Machine(settings => settings.PredictionFrames = 4);
        viewer.Runner.FramePredicted += (frame, redone) => Expect.That(frame != 20, "a sound is there");
        viewer.Runner.PlayReplay<byte>(recording);
        Expect.Throws<InvalidOperationException>(() => Engine.RunUntil(() => viewer.Ends.Count > 0, "it ends"), "a sound");
        Engine.RunUntil(() => viewer.Ends.Count > 0, "it ends");
        Expect.Equal(viewer.Shown, live.Sure);
        Engine.UnloadScene();
    }
}
