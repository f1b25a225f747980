using System;
using System.Collections.Concurrent;
using System.Linq;
using Framelock;
using UnityEditor;
using UnityEditor.Build;
using UnityEditor.Build.Reporting;
using UnityEngine;

/// <summary>The package's C# as a Web build compiles it. The library under it is this machine's.</summary>
internal static class WebTests
{
    public static void Run() => Expect.Pass(
#if UNITY_6000_5_OR_NEWER
        TheBuildHasThePlugin,
        TwoRunnersMeetInARoom,
        ATransportIsPumpedWithoutAThread);
#else
        AnOlderUnityBuildsWithoutThePluginAndSaysWhy,
        AnOlderUnitysPlayerSaysWhyItCannotPlay);
#endif

    /// <summary>The names of the plug-ins that get into a build.</summary>
    private static string PluginsInBuild(BuildTarget target)
    {
        Debug.StandInWarnings.Clear();
        PluginImporter.StandInAll.Clear();
        foreach (string path in new[] { "Packages/com.framelock.netcode/Plugins/Web/libframelock.a", "Packages/com.framelock.netcode/Plugins/Web/framelock.jslib", "Assets/Plugins/Web/own.jslib" })
            PluginImporter.StandInAll.Add(new PluginImporter { assetPath = path });
        var report = new BuildReport { summary = new BuildSummary { platform = target } };
        foreach (var step in Engine.BuildSteps<IPreprocessBuildWithReport>()) step.OnPreprocessBuild(report);
        return string.Join(" ", PluginImporter.StandInAll.Where(plugin => plugin.StandInIsIncluded).Select(plugin => plugin.assetPath.Split('/').Last()));
    }

#if UNITY_6000_5_OR_NEWER
    private static void TheBuildHasThePlugin()
    {
        Expect.Equal(PluginsInBuild(BuildTarget.WebGL), "libframelock.a framelock.jslib own.jslib");
        Expect.Equal(Debug.StandInWarnings.Count, 0);
    }

    private static void TwoRunnersMeetInARoom()
    {
        Application.platform = RuntimePlatform.WebGLPlayer;
        Machine host = new Machine(settings => settings.ServerAddress = Program.Server), guest = new Machine(settings => settings.ServerAddress = Program.Server);
        host.Runner.RoomOpened += code => guest.Runner.JoinRoom<byte>(code);
        host.Runner.HostRoom<byte>();
        Machine.ExpectOneMatch(host, guest);
        Engine.UnloadScene();
    }

    private static void ATransportIsPumpedWithoutAThread()
    {
        var inboxes = new[] { new ConcurrentQueue<(ulong, byte[])>(), new ConcurrentQueue<(ulong, byte[])>() };
        var threads = new ConcurrentBag<int>();
        Machine host = new Machine(), guest = new Machine();
        host.Runner.HostLobby<byte>(new Mailbox { Inboxes = inboxes, Route = 0, Sending = () => threads.Add(Environment.CurrentManagedThreadId) }, playerCount: 2);
        guest.Runner.JoinLobby<byte>(new Mailbox { Inboxes = inboxes, Route = 1 }, route: 0, playerCount: 2);
        Machine.ExpectOneMatch(host, guest);
        host.Runner.Close();
        Engine.RunUntil(() => guest.Ends.Contains(EndReason.Left), "the guest hears the host leave");
        Expect.Equal(threads.Distinct().Single(), Environment.CurrentManagedThreadId);
        Engine.UnloadScene();
    }
#else
    private static void AnOlderUnityBuildsWithoutThePluginAndSaysWhy()
    {
        PluginsInBuild(BuildTarget.iOS);
        Expect.Equal(Debug.StandInWarnings.Count, 0);
        Expect.Equal(PluginsInBuild(BuildTarget.WebGL), "own.jslib");
        Expect.That(Debug.StandInWarnings.Single().Contains("6000.5 or later for a Web build, and this is 2021.3"), "it names both versions");
    }

    private static void AnOlderUnitysPlayerSaysWhyItCannotPlay()
    {
        Application.platform = RuntimePlatform.WebGLPlayer;
        Expect.Throws<PlatformNotSupportedException>(() => new Machine().Runner.HostRoom<byte>(), "6000.5");
        Application.platform = RuntimePlatform.LinuxPlayer;
        Engine.UnloadScene();
    }
#endif
}
