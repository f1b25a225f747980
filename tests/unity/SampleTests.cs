using System;
using System.Linq;
using Framelock;
using Framelock.Samples;
using UnityEngine;

/// <summary>The sample and the manual's first example, played by their keys.</summary>
internal static class SampleTests
{
    public static void Run() => Expect.Pass(
        OnlyTheActiveInputSystemWorks,
        TheSamplePlaysBothSidesWithOrWithoutAServer,
        TheSampleShowsACodeThatAnotherCopyTypes,
        TwoCopiesOfTheSampleMeetByQuickPlay,
        TheManualsExamplePlaysInARoom);

    public static void RunOnALan() => Expect.Pass(WithNoServerTheSampleMeetsOnTheLan);

    private static bool Shows(string words) => GUI.StandInDrawn.Any(text => text.Contains(words));

    private static TwoPlayers Launch(string server, int predictionFrames = 0)
    {
        TwoPlayers sample = Engine.Add<TwoPlayers>();
        (sample.Settings.ServerAddress, sample.Settings.PredictionFrames) = (server, predictionFrames);
        Engine.Method(sample, "Start")();
        Engine.RunOnce();
        return sample;
    }

    private static void ExpectARace()
    {
        RaceView[] Playing() => Engine.Find<RaceView>().Where(view => view.GetComponent<FramelockRunner>().Session?.GetStats().Frames > 0).ToArray();
        Engine.RunUntil(() => Playing().Length == 2, "the race starts");
        StandInKeys.Held.Add(KeyCode.D);
        Engine.Press(KeyCode.UpArrow);
        Engine.RunUntil(() => Playing().All(view => view.Shown.First.Position > 200 && view.Shown.Second.Position == 60), "one runs and one dashes");
        Expect.Equal((GUI.StandInDrawn.Count(text => text.Contains("round trip")), GUI.StandInDrawn.Count(text => text == "Arrows")), (2, 2));
        Expect.That(Application.runInBackground, "the game runs without the focus");
        StandInKeys.Held.Clear();
    }

    private static void OnlyTheActiveInputSystemWorks()
    {
        StandInKeys.Held.Add(KeyCode.A);
        Expect.That(Keys.IsHeld(Button.A) && !Keys.IsHeld(Button.D), "the sample reads the keyboard");
#if ENABLE_INPUT_SYSTEM
        Expect.Throws<InvalidOperationException>(() => Input.GetKey(KeyCode.A));
        UnityEngine.InputSystem.Keyboard.current = null;
        Launch("");
        Expect.That(Shows("1: host") && !Keys.IsHeld(Button.A), "it runs with no keyboard");
        UnityEngine.InputSystem.Keyboard.current = new UnityEngine.InputSystem.Keyboard();
#endif
        Engine.UnloadScene();
    }

    private static void TheSamplePlaysBothSidesWithOrWithoutAServer()
    {
        foreach ((string server, int predictionFrames) in new[] { ("", 0), (Program.Server, 8) })
        {
            Launch(server, predictionFrames);
            Engine.Type("3");
            ExpectARace();
            Engine.Press(KeyCode.Escape);
            Expect.That(Shows("1: host") && Engine.Find<FramelockRunner>().All(runner => runner.Session == null), "Escape leads back to the menu");
            Engine.UnloadScene();
        }
    }

    private static void TheSampleShowsACodeThatAnotherCopyTypes()
    {
        Launch(Program.Server);
        Engine.Type("1");
        Engine.RunUntil(() => Shows("this code"), "the code is shown");
        string code = GUI.StandInDrawn.Single(text => text.Contains("this code")).Split('\n')[1];

        Launch(Program.Server);
        Engine.Type("2oops");
        Engine.Press(KeyCode.Return);
        Expect.That(GUI.StandInDrawn.Any(text => text.Contains("1: host") && text.Split('\n')[0].Contains("code")), "a bad code is explained");
        Engine.RunOnce();
        Engine.Type("2");
        Engine.Type(code.ToLowerInvariant() + "x");
        Engine.Press(KeyCode.Backspace);
        Engine.Press(KeyCode.Return);
        ExpectARace();

        Engine.Find<FramelockRunner>()[0].Close();
        Engine.RunUntil(() => Shows("left"), "the guest is told that the host has gone");
        Engine.UnloadScene();
    }

    private static void TwoCopiesOfTheSampleMeetByQuickPlay()
    {
        // The server outlives a run, and may still list an earlier one's room.
        string gameId = Guid.NewGuid().ToString();
        foreach (TwoPlayers copy in new[] { Launch(Program.Server), Launch(Program.Server) })
            (copy.Settings.GameId, copy.Settings.Topology) = (gameId, Topology.Server);
        Expect.That(Shows("4: quick play"), "the menu offers it");
        Engine.Type("4");
        ExpectARace();
        Engine.UnloadScene();
    }

    private static void WithNoServerTheSampleMeetsOnTheLan()
    {
        Launch("");
        Engine.Type("2");
        Engine.RunUntil(() => Shows("No game was found"), "an empty LAN is reported");
        Engine.RunOnce();
        Engine.Type("1");
        Launch("");
        // A search lasts a fixed time, in which a loaded machine may not answer.
        Expect.Eventually(() =>
        {
            Engine.Type("2");
            return Shows("Race!");
        }, "the host is found");
        ExpectARace();
        Engine.UnloadScene();
    }

    private static void TheManualsExamplePlaysInARoom()
    {
        Manual.Match[] games = { Engine.Add<Manual.Match>(), Engine.Add<Manual.Match>() };
        foreach (Manual.Match game in games)
        {
            game.Avatars = new[] { new Transform(), new Transform() };
            game.GetComponent<FramelockRunner>().Settings.ServerAddress = Program.Server;
        }
        games[0].Host();
        Engine.RunUntil(() => Debug.StandInLog.Count > 0, "the code is logged");
        games[1].Join(Debug.StandInLog[0].Split(' ').Last());
        StandInKeys.Held.Add(KeyCode.RightArrow);
        Engine.RunUntil(() => games.SelectMany(game => game.Avatars).All(avatar => avatar.position.x > 1), "both avatars move on both machines");
        games[1].Join("oops");
        Expect.That(Debug.StandInLog.Last().Contains("code"), "a bad code is explained");
        Engine.UnloadScene();
    }
}
