using System;
using System.Collections.Generic;
using System.IO;
using Framelock;

internal static class MatchTests
{
    public static void Run() => Expect.Pass(
        GuestsAreSeatedAndAKickedOneLeavesItsSeatsEmpty,
        CommandsAndMessagesArriveWithNoGarbage,
        AFinishedMatchIsAgreedAndTheRematchIsNew,
        AConcededMatchFinishesOnOneFrameAndItsReplaySaysSo,
        FramesBeyondANamedEndAreCounted,
        ADelayAboveAPeersMaximumIsRefused,
        APeerThatGivesNoChecksumsIsNamed,
        ADesyncNamesTheFrameAndThePeer,
        ALateSpectatorSeesTheSameMatch,
        RecordingsPlayBackAndNameTheFrameThatDiffers,
        GuestsAndSpectatorsCallOverUdp);

    private static void GuestsAreSeatedAndAKickedOneLeavesItsSeatsEmpty()
    {
        using var lobby = new Lobby(16);
        Machine host = lobby.Host, guest = lobby.Join(), pair = lobby.Join(seats: 2);
        Expect.Equal((guest.Session.LocalPlayer(), pair.Session.LocalPlayer(1), pair.Session.LocalPlayer(2)), (1, 3, -1));
        lobby.Table.Run(3000);
        Expect.Equal(host.Session.State, SessionState.Lobby);
        FramelockPlayerStats third = guest.Session.GetPlayerStats(3);
        Expect.Equal((third.Peer, third.UserId, third.Seats), (2, Lobby.FirstUserId + 2, 0b1100u));
        Expect.Equal(guest.Session.GetPlayerStats(4).Peer, Constants.Nobody);

        host.Session.AllowEmptySeats();
        lobby.PlayTo(60);
        Expect.Equal((guest.Match.Seats, guest.EmptySeats), (0b1111u, 0xfff0));
        host.Session.Kick(3);
        lobby.Table.RunUntil(() => host.States.Count > 200 && guest.States.Count > 200, "the others play on");
        Expect.Equal((guest.EmptySeats, guest.States[200]), (0xfffc, host.States[200]));
        Expect.Equal((EndReason)guest.First(EventKind.PeerLeft).Value, EndReason.Kicked);
        Expect.That(pair.Session.TryGetEnd(out FramelockEnd end) && end.Reason == EndReason.Kicked, "the kicked peer is told");
    }

    private static void CommandsAndMessagesArriveWithNoGarbage()
    {
        using var lobby = new Lobby(2);
        Machine host = lobby.Host, guest = lobby.Join();
        byte[] large = new byte[Constants.MaxCommandSize], small = { 1, 2, 3 }, buffer = new byte[Constants.MaxMessageSize];
        large[large.Length - 1] = 9;
        lobby.PlayTo(10);
        Expect.Equal(guest.Session.SendCommand(1, large), Result.Ok);
        Expect.Equal(guest.Session.SendCommand(1, large), Result.Full);
        Expect.Throws<FramelockException>(() => guest.Session.SendMessage(large));
        lobby.Table.RunUntil(() => host.Commands.Count > 0 && guest.Commands.Count > 0, "the command arrives");
        Expect.Equal(host.Commands[0], (guest.Commands[0].Frame, 1, large.Length, (byte)9));

        int heard = 0;
        long GarbageFromTalking()
        {
            long before = GC.GetAllocatedBytesForCurrentThread();
            for (int count = 0; count < 20; count++)
            {
                host.Session.SendCommand(0, small);
                guest.Session.SendMessage(small);
                lobby.Table.Run(200);
                if (host.Session.TryPollMessage(buffer, out int peer, out int size) && peer == 1 && size == 3 && buffer[2] == 3) heard++;
                _ = host.Match;
            }
            return GC.GetAllocatedBytesForCurrentThread() - before;
        }
        GarbageFromTalking();
        Expect.Equal(GarbageFromTalking(), 0L);
        Expect.Equal((heard, guest.Commands.Count), (40, 41));
    }

    private static void AFinishedMatchIsAgreedAndTheRematchIsNew()
    {
        using var lobby = new Lobby(2, config => config.AutoReady = false);
        Machine host = lobby.Host, guest = lobby.Join();
        Expect.That(!host.Session.TryGetMatchInfo(out _), "there is no match yet");
        host.LastFrame = guest.LastFrame = 99;
        lobby.All.ForEach(machine => machine.Session.SetReady(true));
        lobby.Table.RunUntil(() => lobby.All.TrueForAll(machine => machine.Saw(EventKind.MatchFinished)), "the match finishes");
        FramelockMatchInfo first = host.Match;
        Expect.Equal((guest.Match.Number, guest.Match.Frames, guest.Match.Id, guest.Match.Digest), (1u, 100u, first.Id, first.Digest));
        Expect.Equal(guest.Session.State, SessionState.Lobby);

        lobby.All.ForEach(machine => machine.Session.SetReady(true));
        lobby.Table.RunUntil(() => guest.Match.Number == 2 && guest.Match.VerifiedFrames > 30, "the rematch is played");
        Expect.That(guest.Match.Seed != first.Seed && guest.Match.Seed == host.Match.Seed, "it has a new shared seed");
    }

    private static Machine StartOneMatch(Lobby lobby)
    {
        Machine guest = lobby.Join();
        lobby.All.ForEach(machine => machine.Session.SetReady(true));
        lobby.PlayTo(60);
        return guest;
    }

    private static void AConcededMatchFinishesOnOneFrameAndItsReplaySaysSo()
    {
        using var lobby = new Lobby(2, config => config.AutoReady = false);
        lobby.Host.Session.RecordToMemory(100_000);
        StartOneMatch(lobby).Session.FinishMatch();
        lobby.Table.Run(2000);
        uint frames = lobby.Host.First(EventKind.MatchFinished).Value;
        foreach (Machine machine in lobby.All)
            Expect.Equal(((uint)machine.States.Count, machine.Session.GetStats().ExcessFrames), (frames, 0u));
        using Session replay = Session.OpenReplayMemory(lobby.Host.Session.GetRecording());
        Expect.Equal((replay.GetReplayInfo().Finished, replay.GetReplayInfo().VerifiedFrames), (true, frames));
    }

    private static void FramesBeyondANamedEndAreCounted()
    {
        using var lobby = new Lobby(2, config => (config.AutoReady, config.FakeLagMs) = (false, 60));
        StartOneMatch(lobby).LastFrame = 99;
        lobby.Table.Run(3000);
        uint excess = lobby.Host.Session.GetStats().ExcessFrames;
        Expect.That(excess > 0, "the host hears of the end only after it");
        Expect.Equal((lobby.Host.Match.Frames, (uint)lobby.Host.States.Count), (100u, 100 + excess));
    }

    private static void ADelayAboveAPeersMaximumIsRefused()
    {
        using var lobby = new Lobby(2);
        Machine caller = lobby.Add(config => (config.MinDelayFrames, config.MaxDelayFrames) = (30, 30));
        caller.Session.JoinExternal(0);
        lobby.Table.Run(1000);
        caller.Session.TryGetEnd(out FramelockEnd end);
        Expect.Equal(end.Mismatch, MismatchKind.DelayLimits);
        lobby.Crash(caller);

        Machine guest = StartOneMatch(lobby);
        guest.Session.SetDelay(30);
        lobby.Table.Run(1000);
        Expect.Equal((guest.First(EventKind.DelayRefused).Peer, guest.First(EventKind.DelayRefused).Value), (0, 15u));
    }

    private static void APeerThatGivesNoChecksumsIsNamed()
    {
        using var lobby = new Lobby(2);
        lobby.Join().GivesChecksums = false;
        lobby.PlayTo(600);
        Expect.Equal((lobby.Host.Session.GetStats().PeersWithoutChecksums, lobby.Host.Match.VerifiedFrames), (0b10u, 0u));
    }

    private static void ADesyncNamesTheFrameAndThePeer()
    {
        using var lobby = new Lobby(3);
        lobby.Join();
        lobby.Join().BugAt = 50;
        lobby.Table.RunUntil(() => lobby.All.TrueForAll(machine => machine.Saw(EventKind.Desync)), "every peer is told");
        foreach (Machine machine in lobby.All)
            Expect.Equal((machine.First(EventKind.Desync).Frame, machine.First(EventKind.Desync).Value, machine.Match.VerifiedFrames), (50u, 0b100u, 50u));
    }

    private static void ALateSpectatorSeesTheSameMatch()
    {
        byte[] key = FramelockLibrary.GenerateKey();
        using var lobby = new Lobby(2, config => (config.Key, config.MaxSpectators) = (key, 1));
        lobby.Host.Session.SetMatchData(new byte[] { 4, 2 });
        lobby.Join().Session.SetLocalPlayerData(0, new byte[] { 7 });
        lobby.PlayTo(120);
        Machine watcher = lobby.Add(config => (config.Key, config.MaxSpectators) = (FramelockLibrary.DeriveSpectatorKey(key), 0));
        watcher.Session.SpectateExternal(0);
        Expect.Equal(watcher.Session.GetMatchData() == null, true);
        lobby.PlayTo(200);
        Expect.Equal((watcher.Session.GetMatchData()[1], watcher.Session.GetPlayerData(1)[0]), ((byte)2, (byte)7));
        Expect.Equal(watcher.Session.GetPlayerData(0).Length, 0);
        Expect.Equal((watcher.States[199], watcher.Session.LocalPlayer()), (lobby.Host.States[199], -1));
        Expect.Equal(lobby.Host.First(EventKind.SpectatorsChanged).Value, 1u);
        Expect.Throws<FramelockException>(() => FramelockLibrary.DeriveSpectatorKey(new byte[3]), "give it 32");
    }

    private static void RecordingsPlayBackAndNameTheFrameThatDiffers()
    {
        string path = Path.GetTempFileName();
        using var lobby = new Lobby(2, config => config.GameId = "duel");
        Machine host = lobby.Host, guest = lobby.Join();
        host.Session.RecordToFile(path, new byte[] { 4, 2 });
        guest.Session.RecordToMemory(100_000);
        lobby.PlayTo(10);
        host.Session.SendCommand(0, new byte[] { 7 });
        lobby.PlayTo(200);
        lobby.All.ForEach(machine => machine.Session.StopRecording());
        byte[] recording = guest.Session.GetRecording();

        Machine Played(Session session, uint bugAt)
        {
            var viewer = new Machine(session) { BugAt = bugAt };
            for (int turn = 0; turn < 1000; turn++) viewer.Step();
            Expect.That(session.TryGetEnd(out FramelockEnd end) && end.Reason == EndReason.ReplayOver, "the replay ends");
            Expect.Equal((uint)viewer.States.Count, session.GetReplayInfo().Frames);
            return viewer;
        }
        using (Session file = Session.OpenReplay(path), memory = Session.OpenReplayMemory(recording))
        {
            Expect.Equal((BitConverter.ToString(file.GetReplayMetadata()), memory.GetReplayMetadata().Length), ("04-02", 0));
            Expect.Equal((file.InputSize, file.PlayerCount, file.GetReplayInfo().CutShort), (2, 2, false));
            Machine same = Played(file, uint.MaxValue), changed = Played(memory, 77);
            Expect.Equal((same.States[199], same.Commands.Count, same.Saw(EventKind.Desync)), (host.States[199], 1, false));
            Expect.Equal(changed.First(EventKind.Desync).Frame, 77u);
        }
        Expect.Throws<FramelockException>(() => Session.OpenReplay(path, new FramelockConfig { GameId = "race" }), "duel");
        File.Delete(path);
        recording[recording.Length / 2] ^= 1;
        Expect.Equal(Expect.Throws<FramelockException>(() => Session.OpenReplayMemory(recording)).Result, Result.ErrorReplay);
        Expect.Throws<FramelockException>(() => host.Session.GetRecording(), "no recording in memory");
        lobby.PlayTo(210);
        Expect.Equal((RecordingStop)guest.First(EventKind.RecordingStopped).Value, RecordingStop.Finished);
    }

    private static void GuestsAndSpectatorsCallOverUdp()
    {
        var config = new FramelockConfig { InputSize = 2, BindAddress = "127.0.0.1:0", Pacing = Pacing.Tick, MaxSpectators = 1 };
        (config.ConnectTimeoutMs, config.DisconnectTimeoutMs) = (0, 0);
        using Session host = new Session(config), guest = new Session(config), watcher = new Session(config);
        host.AddLocalPlayer(0);
        host.AddOpenSeat(1);
        host.Connect();
        guest.Join($"127.0.0.1:{host.LocalPort}");
        watcher.Spectate($"127.0.0.1:{host.LocalPort}");
        var machines = new List<Machine> { new Machine(host), new Machine(guest), new Machine(watcher) };
        Expect.Eventually(() =>
        {
            machines.ForEach(machine => machine.Turn());
            return machines.TrueForAll(machine => machine.States.Count > 20);
        }, "all three step");
        Expect.Equal(machines[2].States[20], machines[1].States[20]);
    }
}
