using System.Globalization;
using System.IO;
using System.Linq;
using System.Text.RegularExpressions;
using System.Xml.Linq;
using UnityEditor.Android;
using UnityEngine;

namespace Framelock
{
    /// <summary>Unity asks for the network only if it sees a script use it, and it cannot see a native library's sockets.</summary>
    internal sealed class AndroidPermissions : IPostGenerateGradleAndroidProject
    {
        private const string Internet = "android.permission.INTERNET";
        private const string Multicast = "android.permission.CHANGE_WIFI_MULTICAST_STATE";
        private const string LocalNetwork = "android.permission.ACCESS_LOCAL_NETWORK";

        // Android 17. An app that targets less gets the LAN with INTERNET, but only if it does not name LocalNetwork.
        private const int FirstSdkToGuardTheLan = 37;

        private static readonly XName name = XName.Get("name", "http://schemas.android.com/apk/res/android");

        public int callbackOrder => 0;

        public void OnPostGenerateGradleAndroidProject(string path)
        {
            string file = Path.Combine(path, "src", "main", "AndroidManifest.xml");
            XDocument manifest = XDocument.Load(file);
            Declare(manifest.Root, Internet);
            Declare(manifest.Root, Multicast);
            int? sdk = TargetSdkOf(Path.Combine(path, "..", "launcher")) ?? TargetSdkOf(path);
            if (sdk >= FirstSdkToGuardTheLan) Declare(manifest.Root, LocalNetwork);
            if (sdk == null) Debug.LogWarning($"Framelock found no target SDK in build.gradle; if it is {FirstSdkToGuardTheLan} or more, add {LocalNetwork} to your manifest.");
            manifest.Save(file);
        }

        // The player settings may say only "Automatic".
        private static int? TargetSdkOf(string module)
        {
            string file = Path.Combine(module, "build.gradle");
            if (!File.Exists(file)) return null;
            Match found = Regex.Match(File.ReadAllText(file), @"^\s*targetSdk(?:Version)?[\s=(]+([0-9]+)", RegexOptions.Multiline);
            return found.Success ? int.Parse(found.Groups[1].Value, CultureInfo.InvariantCulture) : (int?)null;
        }

        // A game's own entry stands, so it can also refuse one with tools:node="remove".
        private static void Declare(XElement manifest, string permission)
        {
            if (manifest.Elements("uses-permission").All(entry => (string)entry.Attribute(name) != permission))
                manifest.AddFirst(new XElement("uses-permission", new XAttribute(name, permission)));
        }
    }
}
