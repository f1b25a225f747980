using System.Collections.Generic;
using System.Linq;
using Framelock;
using UnityEngine;

internal static class HubTests
{
    public static void Run() => Expect.Pass(
        AHubWithNoSeatServesAGuestWithAll32,
        AHubWithNoSeatPlaysAgainAfterAnAbandonedMatch,
        AHubWithASeatPlaysOnWithStandInsForASilentGuest);

    private static Machine OnAHub() => new Machine(settings => settings.Topology = Topology.Hub);

    private static void AHubWithNoSeatPlaysAgainAfterAnAbandonedMatch()
    {
        Machine hub = OnAHub(), first = OnAHub(), second = OnAHub();
        uint abandonedAfter = 0;
        hub.Runner.MatchAbandoned += frames => abandonedAfter = frames;
        hub.Runner.HostLobby<byte>(0, playerCount: 2, localPlayers: 0);
        first.Runner.JoinLobby<byte>(hub.Address, playerCount: 2, localPlayers: 2);
        Machine.ExpectOneMatch(hub, first);
        first.Runner.Close();
        Engine.RunUntil(() => abandonedAfter > 30, "the hub is told how far the match came");

        second.Runner.JoinLobby<byte>(hub.Address, playerCount: 2, localPlayers: 2);
        Engine.RunUntil(() => hub.Beginnings == 2, "the next match begins");
        Machine.ExpectOneMatch(hub, second);
        Expect.Equal(hub.Ends.Count, 0);
        Engine.UnloadScene();
    }

    private static void AHubWithASeatPlaysOnWithStandInsForASilentGuest()
    {
        Machine hub = OnAHub(), guest = OnAHub(), silent = OnAHub();
        Dictionary<uint, int> AgesOn(Machine machine)
        {
            var ages = new Dictionary<uint, int>();
            machine.Runner.FrameStepped += frame => ages[frame] = machine.Session.InputAge(frame, 2);
            return ages;
        }
        Dictionary<uint, int> onHub = AgesOn(hub), onGuest = AgesOn(guest);
        guest.Runner.gameObject.AddComponent<FramelockStatsOverlay>();
        hub.Runner.HostLobby<byte>(0, playerCount: 3);
        guest.Runner.JoinLobby<byte>(hub.Address, playerCount: 3);
        Engine.RunUntil(() => guest.Runner.LocalPlayer() == 1, "the guest is seated");
        silent.Runner.JoinLobby<byte>(hub.Address, playerCount: 3);
        Machine.ExpectOneMatch(hub, guest, silent);

        silent.Crash();
        Engine.RunUntil(() => onGuest[(uint)guest.Frame] >= 20, "the silent guest's input ages");
        Machine.ExpectOneMatch(hub, guest);
        Expect.That(onGuest.Where(age => onHub.ContainsKey(age.Key)).All(age => onHub[age.Key] == age.Value), "both simulations see the same ages");
        Expect.That(guest.Session.GetPlayerStats(2).StandInFrames >= 20, "the stand-ins are counted");
        Expect.That(GUI.StandInDrawn.Single().Contains("stand-ins") && GUI.StandInDrawn.Single().Contains("path Direct"), "the overlay has stand-ins and the path");
        Engine.UnloadScene();
    }

    private static void AHubWithNoSeatServesAGuestWithAll32()
    {
        const int seats = Constants.MaxHubPlayers;
        Machine hub = OnAHub(), guest = OnAHub();
        int sender = -1;
        guest.Runner.MessageReceived += (peer, _) => sender = peer;
        hub.Runner.MatchData = new byte[] { 4 };
        guest.Runner.LocalPlayerData[seats - 1] = new byte[] { 9 };
        hub.Runner.HostLobby<byte>(0, seats, localPlayers: 0);
        guest.Runner.JoinLobby<byte>(hub.Address, seats, localPlayers: seats);
        guest.Session.RecordToMemory(1 << 20);
        Machine.ExpectOneMatch(hub, guest);
        Expect.That(guest.Session.GetMatchData().SequenceEqual(hub.Runner.MatchData), "the hub gives the match's data");
        Expect.Equal(hub.Session.GetPlayerData(seats - 1).Single(), (byte)9);

        hub.Session.SendMessage(new byte[] { 1 });
        Engine.RunUntil(() => sender == Constants.HubPeer, "the hub's message arrives");
        hub.Runner.Close();
        Engine.RunUntil(() => guest.Ends.Contains(EndReason.HubLeft), "the match ends with its hub");

        var viewer = new Machine();
        viewer.Runner.PlayReplay<byte>(guest.Session.GetRecording());
        Engine.RunUntil(() => viewer.Frame >= 10, "a runner that is set to a mesh plays the replay");
        Expect.Equal(viewer.States[10], guest.States[10]);
        Engine.UnloadScene();
    }
}
